// SPDX-License-Identifier: BSD-2-Clause
/*
 * `doctor`: can this machine run Bulkhead, and if not, what must change? Unlike
 * `enable`, it reports every problem at once, and needs no module. With the
 * module it also has the driver make its own checks, which are the last word.
 */
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "commands.h"
#include "driver.h"
#include "json.h"
#include "machine.h"
#include "refusal.h"

#define GICV2_BANKS 4 /* GICD, GICC, GICH and GICV */

enum result {
	PASSED,
	NOTED,
	FAILED
};

struct examination {
	struct machine machine;
	const struct file *descriptor;
	const struct bulkhead_header *system; /* NULL if none was given */
	struct error finding; /* of the latest check */
};

static enum result PRINTF_LIKE(3)
	report(struct examination *exam, enum result result, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(exam->finding.text, sizeof(exam->finding.text), format, arguments);
	va_end(arguments);
	return result;
}

/* A failure is worded as `enable` would word it. */
static enum result report_refusal(struct examination *exam, const struct bulkhead_refusal *refusal)
{
	explain_refusal(refusal, NULL, exam->system, &exam->finding);
	return FAILED;
}

static enum result refused(struct examination *exam, uint32_t code, uint64_t value, uint64_t detail)
{
	struct bulkhead_refusal refusal;

	bulkhead_reject(&refusal, code, value, detail);
	return report_refusal(exam, &refusal);
}

static enum result check_el2(struct examination *exam)
{
	switch (machine_boot_level(&exam->machine)) {
	case BOOT_LEVEL_UNKNOWN:
		return report(exam, NOTED,
			      "cannot tell where Linux started; load the module, which can");
	case BOOTED_AT_EL1:
		return refused(exam, BULKHEAD_REFUSED_BOOTED_AT_EL1, 0, 0);
	default:
		return report(exam, PASSED, "Linux was started at EL2");
	}
}

static enum result check_vhe(struct examination *exam)
{
	switch (machine_boot_level(&exam->machine)) {
	case BOOT_LEVEL_UNKNOWN:
		return report(exam, NOTED,
			      "cannot tell where Linux runs; load the module, which can");
	case RUNNING_AT_EL2:
		return refused(exam, BULKHEAD_REFUSED_KERNEL_AT_EL2, 0, 0);
	default:
		return report(exam, PASSED, "Linux runs at EL1");
	}
}

static enum result check_kvm(struct examination *exam)
{
	if (access("/sys/class/misc/kvm", F_OK) == 0)
		return refused(exam, BULKHEAD_REFUSED_KVM, 0, 0);
	return report(exam, PASSED, "KVM is off");
}

static enum result check_psci(struct examination *exam)
{
	size_t node = machine_find_device(&exam->machine, "arm,psci-1.0");
	unsigned int without_psci;

	if (node == FDT_NO_NODE)
		node = machine_find_device(&exam->machine, "arm,psci-0.2");
	machine_count_cpus(&exam->machine, &without_psci);
	if (node == FDT_NO_NODE || without_psci)
		return refused(exam, BULKHEAD_REFUSED_PSCI, 0, 0);
	if (!fdt_has_string(fdt_property(&exam->machine.tree, node, "method"), "smc"))
		return report(
			exam, FAILED,
			"PSCI is reached by HVC, so it comes from another hypervisor; boot on the firmware itself, with method = \"smc\"");
	return report(exam, PASSED, "the firmware has PSCI 0.2 or later");
}

static enum result check_cpus(struct examination *exam)
{
	unsigned int without_psci, listed = 0;
	unsigned int count = machine_count_cpus(&exam->machine, &without_psci);
	const struct bulkhead_cpu_record *cpu;

	if (count < 2)
		return report(exam, FAILED,
			      "there is one CPU, and Linux keeps it; use a machine with more");
	if (access("/sys/devices/system/cpu/hotplug", F_OK))
		return report(exam, FAILED,
			      "Linux cannot give up CPUs; build it with CONFIG_HOTPLUG_CPU=y");
	if (exam->system) {
		for_each_record(cpu, exam->system, BULKHEAD_RECORD_CPU)
			listed++;
		if (listed != count)
			return refused(exam, BULKHEAD_REFUSED_CPU_COUNT, listed, count);
	}
	return report(exam, PASSED, "%u CPUs, with hotplug", count);
}

static enum result check_gic(struct examination *exam)
{
	const struct machine *machine = &exam->machine;
	const struct bulkhead_gic_record *listed = NULL;
	struct ranges banks = { 0 };

	if (!machine->gic_version)
		return refused(exam, BULKHEAD_REFUSED_NO_GIC, 0, 0);
	if (exam->system)
		listed = bulkhead_record(exam->system, BULKHEAD_RECORD_GIC, NULL);
	if (listed && listed->version != machine->gic_version)
		return refused(exam, BULKHEAD_REFUSED_GIC_VERSION, listed->version,
			       machine->gic_version);

	machine_node_ranges(machine, machine->gic, &banks);
	if (machine->gic_version == 2 && banks.count < GICV2_BANKS)
		return report(
			exam, FAILED,
			"the GICv2 is listed without its virtualization registers; add GICH and GICV to its reg in the device tree");
	if (machine->gic_version == 2 && banks.list[1].size < BULKHEAD_GICC_SIZE &&
	    !machine_has_boot_argument("irqchip.gicv2_force_probe=1"))
		return refused(exam, BULKHEAD_REFUSED_GIC_UNSUPPORTED,
			       BULKHEAD_GIC_SMALL_CPU_INTERFACE, 0);
	if (machine->gic_version == 3 && machine_has_boot_argument("irqchip.gicv3_pseudo_nmi=1"))
		return refused(exam, BULKHEAD_REFUSED_PSEUDO_NMI, 0, 0);
	return report(exam, PASSED, "GICv%u", machine->gic_version);
}

static uint64_t total_size(const struct ranges *ranges)
{
	uint64_t size = 0;

	for (size_t i = 0; i < ranges->count; i++)
		size += ranges->list[i].size;
	return size;
}

/* How much of the record lies in the ranges, which do not overlap each other. */
static uint64_t covered_size(const struct bulkhead_range_record *record,
			     const struct ranges *ranges)
{
	uint64_t size = 0;

	for (size_t i = 0; i < ranges->count; i++)
		size += range_overlap(record, ranges->list[i]).size;
	return size;
}

static enum result check_reservations(struct examination *exam, const struct ranges *board,
				      const struct ranges *in_use)
{
	const struct bulkhead_range_record *range;
	struct bulkhead_refusal refusal;
	struct ranges held = { 0 };
	uint64_t reserved = 0;

	for_each_record(range, exam->system, BULKHEAD_RECORD_RAM) {
		if (covered_size(range, board) < range->size)
			return refused(exam, BULKHEAD_REFUSED_RAM_ABSENT, range->base, range->size);
	}
	machine_boot_reservations(&exam->machine, &held);
	machine_firmware_nodes(&exam->machine, &held);
	if (!reservations_avoid(exam->system, in_use, BULKHEAD_REFUSED_LINUX_MEMORY, &refusal) ||
	    !reservations_avoid(exam->system, &held, BULKHEAD_REFUSED_FIRMWARE_MEMORY, &refusal))
		return report_refusal(exam, &refusal);

	for_each_record(range, exam->system, BULKHEAD_RECORD_RESERVATION)
		reserved += range->size;
	return report(exam, PASSED, "%s are reserved, and neither Linux nor the firmware uses them",
		      size_phrase(reserved).text);
}

static enum result check_memory(struct examination *exam)
{
	struct ranges board = { 0 }, in_use = { 0 };
	uint64_t taken;

	machine_board_ram(&exam->machine, &board);
	machine_linux_ram(&in_use);
	if (exam->system)
		return check_reservations(exam, &board, &in_use);

	taken = total_size(&in_use);
	if (total_size(&board) < taken + BULKHEAD_MIN_HYPERVISOR_SIZE)
		return report(
			exam, FAILED,
			"Linux uses all the RAM; boot with the arguments that `bulkhead-config build` prints");
	return report(
		exam, NOTED,
		"Linux leaves %s alone; `bulkhead doctor system.cell` checks that it is the right part",
		size_phrase(total_size(&board) - taken).text);
}

static enum result check_smmu(struct examination *exam)
{
	static const char *const models[] = { "arm,smmu-v3", "arm,mmu-500", "arm,smmu-v2" };
	const char *state = "there is no SMMU";

	for (size_t i = 0; i < ARRAY_SIZE(models); i++) {
		if (machine_find_device(&exam->machine, models[i]) != FDT_NO_NODE)
			state = "the SMMU stays with Linux";
	}
	return report(
		exam, NOTED,
		"%s, so Bulkhead does not confine DMA; lend no DMA device to a cell that you distrust",
		state);
}

/* Some firmware offers it to EL2 without a node, so the hypervisor knows best. */
static enum result check_sdei(struct examination *exam)
{
	char features[256];
	bool known = driver_read(features, sizeof(features), "features");

	if (known ? strstr(features, "sdei") != NULL :
		    machine_find_device(&exam->machine, "arm,sdei-1.0") != FDT_NO_NODE)
		return report(exam, PASSED,
			      "the firmware has SDEI, through which direct cells are stopped");
	return report(
		exam, NOTED,
		"%s, so a direct cell is stopped by revoking its memory, which silicon does not guarantee; TF-A has SDEI with SDEI_SUPPORT=1",
		known ? "the firmware has no SDEI" : "the device tree lists no SDEI");
}

static enum result check_module(struct examination *exam)
{
	char release[32];

	if (!driver_read(release, sizeof(release), "version"))
		return report(exam, NOTED,
			      "not loaded; `modprobe bulkhead` lets the driver add its own checks");
	if (strcmp(release, BULKHEAD_RELEASE) != 0)
		return report(exam, NOTED,
			      "the module is release %s, and this tool %s; update the %s", release,
			      BULKHEAD_RELEASE,
			      strverscmp(release, BULKHEAD_RELEASE) < 0 ? "module" : "tool");
	return report(exam, PASSED, "release %s, as this tool is", release);
}

static enum result check_with_driver(struct examination *exam)
{
	struct bulkhead_request request = {
		.data = (uintptr_t)exam->descriptor->content.data,
		.size = exam->descriptor->content.size,
		.flags = BULKHEAD_FLAG_CHECK_ONLY,
	};

	if (access(BULKHEAD_SYSFS_PATH, F_OK))
		return report(exam, NOTED, "not asked, as the module is not loaded");
	if (driver_request(BULKHEAD_IOCTL_ENABLE, &request, NULL, &exam->finding))
		return report(exam, PASSED, "it accepts this machine%s",
			      exam->system ? " and this descriptor" : "");
	if (request.refusal.code == BULKHEAD_REFUSED_ALREADY_ENABLED)
		return report(exam, PASSED, "the hypervisor is enabled");
	return FAILED;
}

static const struct {
	const char *name;
	enum result (*run)(struct examination *exam);
} checks[] = {
	{ "EL2", check_el2 },
	{ "VHE", check_vhe },
	{ "KVM", check_kvm },
	{ "PSCI", check_psci },
	{ "CPUs", check_cpus },
	{ "GIC", check_gic },
	{ "memory", check_memory },
	{ "SMMU", check_smmu },
	{ "SDEI", check_sdei },
	{ "module", check_module },
	{ "driver", check_with_driver },
};

/* Returns the number of failures. */
static unsigned int examine(struct examination *exam, bool json)
{
	static const char *const words[] = { [PASSED] = "ok", [NOTED] = "note", [FAILED] = "fail" };
	unsigned int failures = 0;

	if (json)
		printf("{\"checks\":[");
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		enum result result = checks[i].run(exam);

		failures += result == FAILED;
		if (!json) {
			printf("%-4s  %-6s  %s\n", words[result], checks[i].name,
			       exam->finding.text);
			continue;
		}
		printf("%s{\"name\":\"%s\",\"result\":\"%s\",\"text\":", i ? "," : "",
		       checks[i].name, words[result]);
		json_string(exam->finding.text);
		putchar('}');
	}
	if (json)
		printf("],\"ok\":%s}\n", failures ? "false" : "true");
	fflush(stdout);
	return failures;
}

enum status command_doctor(struct arguments *arguments, struct error *error)
{
	const char *path = arguments->subject;
	struct file descriptor = { 0 };
	struct examination exam = { .descriptor = &descriptor };
	bool sound;

	if (path && file_open(&descriptor, path, BULKHEAD_MAX_DESCRIPTOR_SIZE, error))
		exam.system = descriptor_in(&descriptor, BULKHEAD_KIND_SYSTEM, path, error);
	sound = (!path || exam.system) && machine_open(&exam.machine, error);
	if (sound) {
		unsigned int failures = examine(&exam, arguments->json);

		if (failures)
			sound = fail(error, "%u check%s failed; each says what to change", failures,
				     failures == 1 ? "" : "s");
	}
	machine_close(&exam.machine);
	file_close(&descriptor);
	return status_of(sound);
}
