# SPDX-License-Identifier: BSD-2-Clause
# The virtio daemon on the host, with stand-ins for the driver. tests/tool/build.mk has the flags.

DAEMON_TESTS := $(BUILD)/tests/virtio
DAEMON_SOURCES := $(filter tools/bulkhead/virtio/% %/base/error.c,$(TOOL_SOURCES))
DAEMON_HEADERS := $(wildcard tools/bulkhead/virtio/*/*.h tests/virtio/programs/*.h) $(TOOL_HEADERS)
wrapping = $(foreach name,$1,-Xlinker --wrap=$(name))

$(DAEMON_TESTS)/daemon: tests/virtio/programs/daemon.c \
		$(DAEMON_SOURCES:tools/bulkhead/%.c=$(TOOL_TESTS)/objects/%.o)
	@mkdir -p $(@D)
	$(HOSTCC) $(TOOL_CHECKED) $(TOOL_SANITIZE) \
		$(call wrapping,ioctl pwrite fdatasync clock_gettime) -o $@ $^

$(DAEMON_TESTS)/fuzz: $(wildcard tests/virtio/programs/fuzz*.c) $(DAEMON_SOURCES) $(DAEMON_HEADERS)
	@mkdir -p $(@D)
	clang $(TOOL_CHECKED) $(TOOL_SANITIZE) -fsanitize=fuzzer \
		$(call wrapping,ioctl sendmsg recv clock_gettime) -o $@ $(filter %.c,$^)

TEST_TARGETS += $(addprefix $(DAEMON_TESTS)/,daemon fuzz)
