# SPDX-License-Identifier: BSD-2-Clause
# Static Linux programs, and modules, that the tests run in the root cell.

PROGRAMS_OUT := $(BUILD)/tests/programs
PROGRAMS_SOURCES := $(filter-out %/common.c,$(wildcard tests/programs/*.c))
PROGRAMS := $(PROGRAMS_SOURCES:tests/programs/%.c=$(PROGRAMS_OUT)/%)
PROGRAMS_CFLAGS := -std=gnu11 -D_GNU_SOURCE -Iinclude -O2 -Wall -Wextra -Werror -static -pthread -s

$(PROGRAMS): $(PROGRAMS_OUT)/%: tests/programs/%.c $(wildcard tests/programs/common.[ch])
	@mkdir -p $(@D)
	$(CROSS_COMPILE)gcc $(PROGRAMS_CFLAGS) $(filter %.c %.S,$^) -o $@

$(PROGRAMS_OUT)/sabotage: PROGRAMS_CFLAGS += -Iinclude
$(PROGRAMS_OUT)/sabotage: include/bulkhead/ioctl.h

$(PROGRAMS_OUT)/keep-state: tests/programs/keep-state.S
$(PROGRAMS_OUT)/update $(PROGRAMS_OUT)/virtio-port: $(wildcard include/bulkhead/*.h)

$(PROGRAMS_OUT)/sme/sme_state.ko: $(wildcard tests/programs/sme/*)
	+$(call debian_kbuild,6.12,$(@D),$^)

$(PROGRAMS_OUT)/forge/forge.ko: $(wildcard tests/programs/forge/*)
	+$(call debian_kbuild,6.12,$(@D),$^)

$(PROGRAMS_OUT)/siege/siege.ko: $(wildcard tests/programs/siege/*)
	+$(call debian_kbuild,6.12,$(@D),$^)

$(PROGRAMS_OUT)/stall/stall.ko: $(wildcard tests/programs/stall/*)
	+$(call debian_kbuild,6.12,$(@D),$^)

$(PROGRAMS_OUT)/flash/flash.ko: $(wildcard tests/programs/flash/*)
	+$(call debian_kbuild,6.12,$(@D),$^)

# EL3 firmware with the faults of real boards.
$(BUILD)/tests/firmware.bin: tests/firmware/firmware.S tests/firmware/firmware.c
	@mkdir -p $(@D)
	$(CROSS_COMPILE)gcc -std=gnu11 -O2 -Wall -Wextra -Werror -Ihypervisor -Iinclude -ffreestanding \
		-mgeneral-regs-only -mstrict-align -fno-pie -fno-stack-protector -nostdlib -static \
		-Wl,-Ttext=0,--build-id=none $^ -o $(@:.bin=.elf)
	$(CROSS_COMPILE)objcopy -O binary -j .text -j .rodata $(@:.bin=.elf) $@
TEST_TARGETS += $(BUILD)/tests/firmware.bin

# For each kernel, in a folder of its name.
$(PROGRAMS_OUT)/chip/%/chip.ko: $(wildcard tests/programs/chip/*)
	+$(call debian_kbuild,$*,$(@D),$^)

PROGRAMS_MODULES := sme/sme_state.ko forge/forge.ko siege/siege.ko stall/stall.ko flash/flash.ko \
	chip/6.12/chip.ko
TEST_TARGETS += $(PROGRAMS) $(addprefix $(PROGRAMS_OUT)/,$(PROGRAMS_MODULES))

.PHONY: lint-programs
LINT_TARGETS += lint-programs
lint-programs:
	cppcheck --quiet --error-exitcode=1 --enable=warning,performance,portability --std=c11 \
		--platform=unix64 $(wildcard tests/programs/*.c)
