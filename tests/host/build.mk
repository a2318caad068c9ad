# SPDX-License-Identifier: BSD-2-Clause
# The hypervisor's C sources as host programs, on a model of the machine.

HOST_BUILD := $(BUILD)/host
HOST_IMAGE := $(BUILD)/hypervisor/bulkhead.bin
HOST_MODEL := $(sort $(wildcard tests/host/model/*.c))
HOST_TESTS := $(sort $(wildcard tests/host/unit/*.c))
host_objects = $(patsubst %.c,$(HOST_BUILD)/%.o,$1)
HOST_COMMON := $(call host_objects,$(EL2_C_SOURCES) $(HOST_MODEL))
HOST_OBJECTS := $(HOST_COMMON) $(call host_objects,$(HOST_TESTS) tests/host/validate.c)

# tests/host comes first, for its arch/instructions.h.
HOST_LANGUAGE := -std=gnu11 -D_GNU_SOURCE -Itests/host -Ihypervisor -Iinclude \
	-fno-strict-aliasing -DIMAGE_PATH='"$(HOST_IMAGE)"'
HOST_CODE := -Og -g -fsanitize=address,undefined -fno-sanitize-recover=all $(HOST_COVERAGE)

.PHONY: host-validate host-tests host-coverage lint-host
host-validate: $(HOST_BUILD)/validate
host-tests: $(HOST_BUILD)/unit

$(HOST_BUILD)/%.o: %.c tests/host/build.mk
	@mkdir -p $(@D)
	$(HOSTCC) $(HOST_LANGUAGE) $(EL2_WARNINGS) $(HOST_CODE) -MMD -MP -c $< -o $@

# Everything else uses the C library's, which the sanitizer watches.
$(HOST_BUILD)/hypervisor/lib/string.o: HOST_CODE += -ffreestanding \
	$(foreach name,memcpy memset memcmp,-D$(name)=el2_$(name))
$(HOST_BUILD)/tests/host/model/driver.o: $(HOST_IMAGE)

$(HOST_BUILD)/validate: $(HOST_COMMON) $(call host_objects,tests/host/validate.c)
	$(HOSTCC) $(HOST_CODE) $^ -o $@

$(HOST_BUILD)/unit: $(HOST_COMMON) $(call host_objects,$(HOST_TESTS))
	$(HOSTCC) $(HOST_CODE) $^ -o $@

# Line coverage of each of the hypervisor's C files, and of all together.
host-coverage:
	$(MAKE) host-tests HOST_BUILD=$(BUILD)/host-coverage HOST_COVERAGE=--coverage
	find $(BUILD)/host-coverage -name '*.gcda' -delete
	$(BUILD)/host-coverage/unit
	@gcov --no-output --relative-only $(EL2_C_SOURCES:%.c=$(BUILD)/host-coverage/%.o) | \
		awk -F"'|:" '/^File/ { file = $$2 } /^Lines/ { print $$2, file; file = "in all" }'

lint-host:
	cppcheck --quiet --error-exitcode=1 --enable=warning,portability --std=c11 \
		$(filter -I% -D%,$(HOST_LANGUAGE)) tests/host

LINT_TARGETS += lint-host
TEST_TARGETS += host-validate host-tests

-include $(HOST_OBJECTS:.o=.d)
