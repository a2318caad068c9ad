# SPDX-License-Identifier: BSD-2-Clause
# The `bulkhead` tool. It is static, so that it runs in any root file system.

TOOL_SOURCES := $(sort $(shell find tools/bulkhead -name '*.c'))
TOOL_OBJECTS := $(TOOL_SOURCES:tools/bulkhead/%.c=$(BUILD)/tools/objects/%.o)
# The inmate of `selftest` is built into the tool.
SELFTEST := $(BUILD)/inmates/obj/selftest/selftest
TOOL_DEFINES := -D_GNU_SOURCE -DSELFTEST_IMAGE='"$(SELFTEST).bin"'
TOOL_LANGUAGE := -std=c11 $(TOOL_DEFINES) -Iinclude -iquote tools/bulkhead
TOOL_WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wshadow -Wmissing-prototypes -Wvla
TOOL_CFLAGS ?= -O2 -g $(ARM64_CFLAGS)
TOOL_LDFLAGS ?= $(if $(filter 0 no,$(STATIC)),,-static) $(ARM64_LDFLAGS)

# Each is LIBRARY:HEADER:DEBIAN'S PACKAGE.
TOOL_NEEDS := fdt:libfdt.h:libfdt-dev lzma:lzma.h:liblzma-dev md:sha2.h:libmd-dev \
	z:zlib.h:zlib1g-dev zstd:zstd.h:libzstd-dev
tool_needs = $(foreach need,$(TOOL_NEEDS),$(word $1,$(subst :, ,$(need))))
TOOL_LIBRARIES := $(addprefix -l,$(call tool_needs,1))

# Debian's cross compiler comes with no library but C's, so its arm64 packages are unpacked for it.
# Any other toolchain, and a native one, has the libraries in its own sysroot.
ifeq ($(CROSS_COMPILE)$(CALLER_HAS_CC)$(filter aarch64,$(shell uname -m)),aarch64-linux-gnu-)
FETCH_LIBRARIES ?= yes
endif
ifeq ($(FETCH_LIBRARIES),yes)
TOOL_FETCHED := $(BUILD)/tools/libraries
TOOL_STAMP := $(TOOL_FETCHED)/copyright
TOOL_SEARCH := -isystem $(TOOL_FETCHED)/include -L$(TOOL_FETCHED)

$(TOOL_STAMP): tools/bulkhead/build.mk
	@mkdir -p $(@D)
	for package in $(call tool_needs,3); do \
		usr=$$(ci/fetch package $$package)/usr || { \
			echo "To use the toolchain's own libraries, set FETCH_LIBRARIES=no." >&2; exit 1; }; \
		cp -R "$$usr"/include "$$usr"/lib/aarch64-linux-gnu/*.a $(@D) && \
		cat "$$usr"/share/doc/$$package/copyright || exit; \
	done >$@.new
	@mv $@.new $@
endif

# Names every library that is missing, before the compiler stops at the first.
TOOL_FOUND := $(BUILD)/tools/libraries-found
$(TOOL_FOUND): tools/bulkhead/build.mk $(TOOL_STAMP)
	@mkdir -p $(@D)
	@missing=; for need in $(TOOL_NEEDS); do \
		set -- $$(echo $$need | tr : ' '); \
		echo 'int main(void) { return 0; }' | $(ARM64_CC) $(TOOL_CFLAGS) $(TOOL_SEARCH) \
			$(TOOL_LDFLAGS) -include $$2 -x c - -l$$1 -o $@.out || missing="$$missing $$3"; \
	done; rm -f $@.out; \
	[ -z "$$missing" ] || { echo "The tool needs libraries that the arm64 toolchain lacks." \
		"In Debian they are:$$missing. Install them, or set FETCH_LIBRARIES=yes." >&2; exit 1; }
	@touch $@

.PHONY: tool tool-libraries lint-tool
tool-libraries: $(TOOL_STAMP)
tool: $(BUILD)/tools/bulkhead

$(BUILD)/tools/bulkhead: $(TOOL_OBJECTS)
	$(ARM64_CC) $(TOOL_CFLAGS) $(TOOL_SEARCH) $(TOOL_LDFLAGS) -o $@ $^ $(TOOL_LIBRARIES)

$(BUILD)/tools/objects/%.o: tools/bulkhead/%.c $(TOOL_FOUND)
	@mkdir -p $(@D)
	$(ARM64_CC) $(TOOL_LANGUAGE) $(TOOL_WARNINGS) $(TOOL_SEARCH) $(TOOL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/tools/objects/selftest/cell.o: $(SELFTEST).bin

$(SELFTEST).elf: $(SELFTEST).c.o $(BUILD)/inmates/libinmate.a inmates/lib/inmate.lds
	$(BARE_CC) $(INMATES_LDFLAGS) $(filter %.o %.a,$^) -lgcc -o $@

-include $(TOOL_OBJECTS:.o=.d)

LINT_TARGETS += lint-tool
lint-tool: $(TOOL_STAMP)
	$(ARM64_CC) $(TOOL_LANGUAGE) $(TOOL_WARNINGS) $(TOOL_SEARCH) -Werror -fsyntax-only $(TOOL_SOURCES)
	cppcheck --quiet --error-exitcode=1 --enable=warning,portability,performance --std=c11 \
		--inline-suppr $(TOOL_DEFINES) -Iinclude -Itools/bulkhead $(TOOL_SOURCES)

-include tests/tool/build.mk
-include tests/virtio/build.mk
