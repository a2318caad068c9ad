# SPDX-License-Identifier: BSD-2-Clause
# The fuzzers, and the line coverage that they and the unit tests reach.

FUZZ_SECONDS ?= 600
FUZZ_SOURCES := $(sort $(wildcard tests/host/fuzz/*.c))
FUZZ_OBJECTS := $(call host_objects,$(FUZZ_SOURCES) $(HOST_HARNESS))
FUZZ_ENGINE := -fsanitize=fuzzer
LEAST_COVERAGE := 90
COVERAGE_BUILD := $(BUILD)/host-coverage

.PHONY: fuzz host-fuzzers host-coverage
host-fuzzers: $(HOST_BUILD)/fuzz

$(HOST_BUILD)/fuzz: $(HOST_COMMON) $(FUZZ_OBJECTS) tests/host/fuzz/state.lds
	$(HOST_CC) $(HOST_CODE) $(FUZZ_ENGINE) $(filter %.o,$^) -Wl,-T,$(filter %.lds,$^) -o $@

fuzz: setup
	@$(MAKE) $(PARALLEL) host-fuzzers $(BUILD)/tests/tool/fuzz $(BUILD)/tests/virtio/fuzz
	$(VENV)/bin/python tests/host/fuzzing.py --seconds $(FUZZ_SECONDS) $(FUZZERS)

# Of each of the hypervisor's C files and of all together: what the unit tests reach, the fuzzers'
# seeds, and the inputs that `make fuzz` has kept.
host-coverage:
	$(MAKE) host-tests host-fuzzers HOST_BUILD=$(COVERAGE_BUILD) HOST_CC=gcc \
		FUZZ_ENGINE= HOST_FEEDBACK= HOST_HURRY=-O2 \
		HOST_CODE='-O0 -fdata-sections -fsanitize=address --coverage -DREPLAY'
	find $(COVERAGE_BUILD) -name '*.gcda' -delete
	$(COVERAGE_BUILD)/unit
	for name in $$($(COVERAGE_BUILD)/fuzz --list); do \
		mkdir -p $(BUILD)/fuzz/$$name && \
		$(COVERAGE_BUILD)/fuzz --fuzzer=$$name --seed-into=$(BUILD)/fuzz/$$name && \
		find $(BUILD)/fuzz/$$name -type f \
			-exec $(COVERAGE_BUILD)/fuzz --fuzzer=$$name {} + || exit; \
	done
	@gcov --no-output --relative-only $(EL2_C_SOURCES:%.c=$(COVERAGE_BUILD)/%.o) | \
		awk -F"'|:" '/^File/ { file = $$2 } \
			/^Lines/ { print $$2, file; file = "in all"; last = $$2 + 0 } \
			END { if (last < $(LEAST_COVERAGE)) { print "less than $(LEAST_COVERAGE)%"; exit 1 } }'

TEST_TARGETS += host-fuzzers

-include $(FUZZ_OBJECTS:.o=.d)
