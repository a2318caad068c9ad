# SPDX-License-Identifier: BSD-2-Clause
# The kernel module. Kbuild writes beside its sources, so it is given a tree of links to them.

MODULE_IMAGE := $(BUILD)/hypervisor/bulkhead.bin
MODULE_INPUTS := Kbuild $(wildcard driver/*.[chS] driver/*/* include/bulkhead/*.h) $(MODULE_IMAGE)

# $(call module_kbuild,FOLDER,KERNEL TREE,MORE ARGUMENTS)
define module_kbuild
	@mkdir -p $1
	@find $1 -type l -delete
	@ln -s $(CURDIR)/Kbuild $(CURDIR)/include $1/
	@cp -Rs $(CURDIR)/driver $1/
	+tree=$2 && $(MAKE) --no-print-directory -C "$$tree" M=$(abspath $1) ARCH=arm64 \
		CROSS_COMPILE=$(CROSS_COMPILE) BULKHEAD_IMAGE=$(abspath $(MODULE_IMAGE)) $3 modules
endef

# The module works without BTF, which needs pahole.
MODULE_NO_BTF := CONFIG_DEBUG_INFO_BTF_MODULES=
# Debian's headers name one version of the compiler.
MODULE_DEBIAN_FLAGS := CC=$(CROSS_COMPILE)gcc $(MODULE_NO_BTF)

$(BUILD)/modules/%/bulkhead.ko: $(MODULE_INPUTS)
	$(call module_kbuild,$(@D),$$(ci/fetch headers $*),$(MODULE_DEBIAN_FLAGS))
	@touch $@

ifdef KDIR
# Only Kbuild knows whether that kernel has changed.
module: $(MODULE_INPUTS)
	$(call module_kbuild,$(BUILD)/modules/custom,$(abspath $(wildcard $(KDIR))),\
		$(if $(shell command -v pahole),,$(MODULE_NO_BTF)))
ifeq ($(wildcard $(KDIR)/Makefile),)
$(error KDIR=$(KDIR) has no Makefile: name a built kernel tree, or the kernel's headers)
endif
else
module: $(BUILD)/modules/$(KERNEL)/bulkhead.ko
endif

.PHONY: lint-sparse
LINT_TARGETS += lint-sparse
lint-sparse: $(MODULE_INPUTS)
	$(call module_kbuild,$(BUILD)/modules/sparse,$$(ci/fetch headers $(KERNEL)),\
		$(MODULE_DEBIAN_FLAGS) C=2 CF=-Wsparse-error)
