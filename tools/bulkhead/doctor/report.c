// SPDX-License-Identifier: BSD-2-Clause
#include "doctor/report.h"

#define ZLIB_CONST
#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/klog.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text.h"
#include "driver/console.h"
#include "machine/chip.h"
#include "machine/kernel.h"

/* The actions of syslog(2). */
#define SYSLOG_READ_ALL 3
#define SYSLOG_SIZE_BUFFER 10

#define KERNEL_LINES 100
#define LOG_SIZE (64 * KIB)
#define ZLIB_GZIP_HEADER (16 + MAX_WBITS)

static const char *const fact_names[BULKHEAD_FACT_TYPES] = {
	[BULKHEAD_FACT_FIRMWARE] = "firmware",
	[BULKHEAD_FACT_QUIRK] = "quirk",
	[BULKHEAD_FACT_BAD_RAM] = "bad_ram",
	[BULKHEAD_FACT_DOUBTFUL_RAM] = "doubtful_ram",
	[BULKHEAD_FACT_ALIASES] = "aliases",
	[BULKHEAD_FACT_SPARE_IRQS] = "spare_irqs",
	[BULKHEAD_FACT_WIRED_IRQS] = "wired_irqs",
	[BULKHEAD_FACT_BARRED_CALLS] = "barred_calls",
	[BULKHEAD_FACT_FIRMWARE_DEVICE] = "firmware_device",
	[BULKHEAD_FACT_RISK] = "harm",
	[BULKHEAD_FACT_CONTROL] = "control",
};

/* As gzip in base64, or null if the content is empty. */
static void report_compressed(struct json *json, const char *key, struct bytes content)
{
	z_stream stream = { .next_in = content.data, .avail_in = (uInt)content.size };
	uint8_t *compressed = NULL;

	if (content.size &&
	    deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, ZLIB_GZIP_HEADER,
			 MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK) {
		stream.avail_out = (uInt)deflateBound(&stream, content.size);
		compressed = malloc(stream.avail_out);
		stream.next_out = compressed;
	}
	if (compressed && deflate(&stream, Z_FINISH) == Z_STREAM_END)
		json_base64(json, key, (struct bytes){ compressed, stream.total_out });
	else
		json_null(json, key);
	deflateEnd(&stream);
	free(compressed);
}

static void report_text_file(struct json *json, const char *key, const char *path)
{
	char text[BULKHEAD_PAGE_SIZE];

	file_read_text(path, text, sizeof(text));
	json_string_or_null(json, key, text);
}

static void report_ranges(struct json *json, const char *key, struct ranges ranges)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < ranges.count; i++) {
		const struct range *range = &ranges.list[i];
		char text[48];

		snprintf(text, sizeof(text), "0x%" PRIx64 "-0x%" PRIx64, range->base,
			 range->base + range->size - 1);
		json_string(json, NULL, text);
	}
	json_end_array(json);
}

static void report_fact(struct json *json, const struct bulkhead_fact *fact)
{
	json_begin_object(json, NULL);
	json_string(json, "type", fact_names[fact->type]);
	if (fact->kind[0])
		json_string(json, "kind", fact->kind);
	if (fact->last) {
		json_number(json, "first", fact->first);
		json_number(json, "last", fact->last);
	}
	if (fact->compatibles[0])
		json_string(json, "compatibles", fact->compatibles);
	json_string_or_null(json, "text", fact->text);
	json_end_object(json);
}

static void report_chip(struct json *json, const struct machine *machine)
{
	json_begin_object(json, "chip");
	json_string_or_null(json, "name", chip_fact_text(machine, BULKHEAD_FACT_NAME));
	json_begin_array(json, "facts");
	for (enum bulkhead_fact_type type = 0; type < BULKHEAD_FACT_TYPES; type++) {
		if (!fact_names[type])
			continue;
		for_each_fact(fact, chip_of(machine), type)
			report_fact(json, fact);
	}
	json_end_array(json);
	json_end_object(json);
}

static void report_compatibles(struct json *json, const void *tree)
{
	const char *compatible;

	json_begin_array(json, "compatible");
	for (int i = 0; (compatible = fdt_stringlist_get(tree, TREE_ROOT, "compatible", i, NULL));
	     i++)
		json_string_or_null(json, NULL, compatible);
	json_end_array(json);
}

static void report_midrs(struct json *json, const struct machine *machine)
{
	unsigned int count = machine_count_cpus(machine);

	json_begin_array(json, "midrs");
	for (unsigned int cpu = 0; cpu < count; cpu++) {
		char midr[32];

		kernel_cpu_midr(cpu, midr, sizeof(midr));
		json_string_or_null(json, NULL, midr);
	}
	json_end_array(json);
}

static void report_board(struct json *json, const struct machine *machine)
{
	struct utsname kernel = { 0 };
	char text[BULKHEAD_PAGE_SIZE];

	json_begin_object(json, "machine");
	json_number(json, "page_size", (uint64_t)sysconf(_SC_PAGESIZE));
	json_bool(json, "uefi", kernel_booted_by_uefi());
	uname(&kernel);
	snprintf(text, sizeof(text), "%s %s", kernel.release, kernel.version);
	json_string(json, "kernel", text);
	report_text_file(json, "command_line", "/proc/cmdline");
	copy_text(text, sizeof(text), tree_property(machine->tree, TREE_ROOT, "model"));
	json_string_or_null(json, "model", text);
	report_compatibles(json, machine->tree);
	report_midrs(json, machine);
	report_ranges(json, "ram", machine_board_ram(machine));
	report_ranges(json, "linux_ram", kernel_ram());
	report_ranges(json, "reserved_ram", machine_firmware_memory(machine));
	report_compressed(json, "device_tree", machine->tree_file.content);
	json_end_object(json);
}

static void report_binary_file(struct json *json, const char *key, const char *path)
{
	struct error ignored;
	struct file file;

	file_open(&file, path, BULKHEAD_MAX_DESCRIPTOR_SIZE, &ignored);
	report_compressed(json, key, file.content);
	file_close(&file);
}

/* An object with a key for each file and folder, or null. Symbolic links are left out. */
static void report_folder(struct json *json, const char *key, const char *path)
{
	DIR *folder = opendir(path);
	const struct dirent *entry;

	if (!folder) {
		json_null(json, key);
		return;
	}
	json_begin_object(json, key);
	while ((entry = readdir(folder))) {
		const char *name = entry->d_name;
		char inner[PATH_MAX];

		if (name[0] == '.' || entry->d_type == DT_LNK)
			continue;
		snprintf(inner, sizeof(inner), "%s/%s", path, name);
		if (entry->d_type == DT_DIR)
			report_folder(json, name, inner);
		else if (strcmp(name, "descriptor") == 0 || strcmp(name, "goal") == 0)
			report_binary_file(json, name, inner);
		else
			report_text_file(json, name, inner);
	}
	json_end_object(json);
	closedir(folder);
}

static void report_hypervisor_log(struct json *json)
{
	static char log[LOG_SIZE + 1];
	struct console_reader reader = { .cell.name = "root" };
	struct error ignored;
	size_t size = 0;

	if (driver_enabled())
		console_read(&reader, log, LOG_SIZE, &size, &ignored);
	log[size] = '\0';
	json_string_or_null(json, "hypervisor_log", log);
}

static bool is_relevant(const char *line)
{
	static const char *const words[] = { "bulkhead", "psci:", "sdei:",	  "SMCCC",
					     "GIC",	 "ITS",	  "CPU features:" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strstr(line, words[i]))
			return true;
	}
	return false;
}

/* The last lines about Bulkhead, the firmware, the GIC and the CPUs. */
static void report_kernel_log(struct json *json)
{
	int room = klogctl(SYSLOG_SIZE_BUFFER, NULL, 0);
	char *log = room > 0 ? calloc((size_t)room + 1, 1) : NULL;
	const char *lines[KERNEL_LINES]; /* a ring buffer */
	size_t count = 0;

	if (log && klogctl(SYSLOG_READ_ALL, log, room) > 0) {
		for (char *rest = log; rest;) {
			const char *line = strsep(&rest, "\n");

			if (is_relevant(line))
				lines[count++ % KERNEL_LINES] = line;
		}
	}
	json_begin_array(json, "kernel_log");
	for (size_t n = count - min_u64(count, KERNEL_LINES); n < count; n++)
		json_string(json, NULL, lines[n % KERNEL_LINES]);
	json_end_array(json);
	free(log);
}

void report_machine(struct json *json, const struct examination *exam)
{
	json_string(json, "release", BULKHEAD_RELEASE);
	report_chip(json, &exam->machine);
	report_board(json, &exam->machine);
	report_compressed(json, "descriptor", exam->descriptor->content);
	report_folder(json, "sysfs", BULKHEAD_SYSFS_PATH);
	report_hypervisor_log(json);
	report_kernel_log(json);
}
