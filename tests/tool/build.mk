# SPDX-License-Identifier: BSD-2-Clause
# Programs for the tests of the tool and the driver.

TOOL_TESTS := $(BUILD)/tests/tool
TOOL_PARSERS := $(filter $(addprefix tools/bulkhead/,base/% formats/% refusals/% load/boot_tree.c \
	load/layout.c load/pieces.c),$(TOOL_SOURCES))
TOOL_HEADERS := $(wildcard tools/bulkhead/*/*.h tools/bulkhead/*/*/*.h include/bulkhead/*.h include/bulkhead/*/*.h \
	tools/bulkhead_config/*.def)
TOOL_CHECKED := $(TOOL_LANGUAGE) $(TOOL_WARNINGS) -Werror -O1 -g
TOOL_SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all

TOOL_SANITIZED := $(TOOL_SOURCES:tools/bulkhead/%.c=$(TOOL_TESTS)/objects/%.o)

$(TOOL_TESTS)/objects/%.o: tools/bulkhead/%.c
	@mkdir -p $(@D)
	$(HOSTCC) $(TOOL_CHECKED) $(TOOL_SANITIZE) -MMD -MP -c -o $@ $<

$(TOOL_TESTS)/objects/selftest/cell.o: $(SELFTEST).bin
-include $(TOOL_SANITIZED:.o=.d)

$(TOOL_TESTS)/bulkhead: $(TOOL_SANITIZED)
	$(HOSTCC) $(TOOL_SANITIZE) -o $@ $^ $(TOOL_LIBRARIES)

$(TOOL_TESTS)/planner $(TOOL_TESTS)/probe $(TOOL_TESTS)/survey: $(TOOL_TESTS)/%: tests/tool/programs/%.c \
		$(filter-out %/main.o,$(TOOL_SANITIZED))
	$(HOSTCC) $(TOOL_CHECKED) $(TOOL_SANITIZE) -o $@ $(filter %.c %.o,$^) $(TOOL_LIBRARIES)

$(TOOL_TESTS)/debugged: tests/tool/programs/debugged.c $(filter-out %/main.o,$(TOOL_SANITIZED))
	$(HOSTCC) $(TOOL_CHECKED) $(TOOL_SANITIZE) -Wl,--wrap=driver_transfer -o $@ $^ $(TOOL_LIBRARIES)

$(TOOL_TESTS)/logged: tests/tool/programs/logged.c $(addprefix $(TOOL_TESTS)/objects/,$(addsuffix .o, \
		$(addprefix logs/,entry files journal ledger lines reader settings writer) \
		base/error base/parse base/text daemon/state output/terminal))
	$(HOSTCC) $(TOOL_CHECKED) $(TOOL_SANITIZE) -Wl,--wrap=write -o $@ $^

$(TOOL_TESTS)/fuzz: tests/tool/programs/fuzz.c $(TOOL_PARSERS) $(TOOL_HEADERS)
	@mkdir -p $(@D)
	clang $(TOOL_CHECKED) $(TOOL_SANITIZE) -fsanitize=fuzzer -o $@ $(filter %.c,$^) $(TOOL_LIBRARIES)

$(TOOL_TESTS)/requests $(TOOL_TESTS)/terminal $(TOOL_TESTS)/kexec: $(TOOL_TESTS)/%: \
		tests/tool/programs/%.c tools/bulkhead/base/file.c tools/bulkhead/base/error.c $(TOOL_HEADERS)
	@mkdir -p $(@D)
	$(CROSS_COMPILE)gcc $(TOOL_CHECKED) -static -s -o $@ $(filter %.c,$^)

$(TOOL_TESTS)/confined: tests/tool/programs/confined.c $(addprefix $(BUILD)/tools/objects/, \
		backends/confine.o daemon/detach.o daemon/state.o base/error.o)
	@mkdir -p $(@D)
	$(CROSS_COMPILE)gcc $(TOOL_CHECKED) -static -s -o $@ $^

$(TOOL_TESTS)/%.bin: tests/tool/programs/%.S
	@mkdir -p $(@D)
	$(CROSS_COMPILE)gcc -c -o $(@:.bin=.o) $<
	$(CROSS_COMPILE)objcopy -O binary $(@:.bin=.o) $@

TEST_TARGETS += $(addprefix $(TOOL_TESTS)/,bulkhead probe survey fuzz requests terminal kexec \
	debugged logged planner confined where.bin jailhouse.bin)
