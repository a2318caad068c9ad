# SPDX-License-Identifier: BSD-2-Clause
# Programs for the tests of the channel and of the link driver.

LINK_TESTS := $(BUILD)/tests/link
LINK_TESTS_INPUTS := $(wildcard include/bulkhead/*.h tests/link/*.h)

$(LINK_TESTS)/channel: tests/link/channel.c $(LINK_TESTS_INPUTS)
	@mkdir -p $(@D)
	$(HOSTCC) $(TOOL_CHECKED) $(TOOL_SANITIZE) -pthread -o $@ $<

$(LINK_TESTS)/link-user: tests/link/link-user.c $(LINK_TESTS_INPUTS)
	@mkdir -p $(@D)
	$(CROSS_COMPILE)gcc $(TOOL_CHECKED) -O2 -static -s -o $@ $<

TEST_TARGETS += $(LINK_TESTS)/channel $(LINK_TESTS)/link-user
