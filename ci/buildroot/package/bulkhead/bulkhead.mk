################################################################################
#
# bulkhead
#
################################################################################

# The clone that holds this tree.
BULKHEAD_SITE = $(BR2_EXTERNAL_BULKHEAD_PATH)/../..
BULKHEAD_SITE_METHOD = local
BULKHEAD_OVERRIDE_SRCDIR_RSYNC_EXCLUSIONS = --exclude=/build
BULKHEAD_LICENSE = BSD-2-Clause, BSD-2-Clause or GPL-2.0 (kernel modules)
BULKHEAD_LICENSE_FILES = LICENSE
BULKHEAD_INSTALL_STAGING = YES
BULKHEAD_DEPENDENCIES = host-bulkhead-picolibc libmd xz zlib zstd
BULKHEAD_DEPENDENCIES += $(if $(BR2_STATIC_LIBS),bulkhead-libfdt,dtc)

BULKHEAD_MAKE_OPTS = \
	$(TARGET_CONFIGURE_OPTS) \
	CROSS_COMPILE=$(TARGET_CROSS) \
	BUILD=build \
	PREFIX=/usr \
	WERROR= \
	PICOLIBC=$(HOST_DIR)/lib/bulkhead-picolibc \
	STATIC=$(if $(BR2_STATIC_LIBS),yes,no)
BULKHEAD_MODULE_MAKE_OPTS = BULKHEAD_IMAGE=$(@D)/build/hypervisor/bulkhead.bin

BULKHEAD_TARGET_GOALS = install-tool
ifeq ($(BR2_PACKAGE_BULKHEAD_EXAMPLES),y)
BULKHEAD_TARGET_GOALS += install-inmates
endif

ifeq ($(BR2_STATIC_LIBS),)
BULKHEAD_LIBRARY = library
BULKHEAD_STAGING_GOALS = install-library
BULKHEAD_TARGET_GOALS += install-library
ifeq ($(BR2_PACKAGE_PYTHON3),y)
BULKHEAD_MAKE_OPTS += PYTHONDIR=/usr/lib/python$(PYTHON3_VERSION_MAJOR)/site-packages
BULKHEAD_TARGET_GOALS += install-python
endif
endif

define BULKHEAD_LINUX_CONFIG_FIXUPS
	$(call KCONFIG_ENABLE_OPT,CONFIG_HOTPLUG_CPU)
	$(call KCONFIG_ENABLE_OPT,CONFIG_SYSFS)
	$(call KCONFIG_ENABLE_OPT,CONFIG_PROC_FS)
endef

define BULKHEAD_BUILD_CMDS
	$(TARGET_MAKE_ENV) $(MAKE) -C $(@D) $(BULKHEAD_MAKE_OPTS) hypervisor tool sdk $(BULKHEAD_LIBRARY)
endef

define BULKHEAD_INSTALL_STAGING_CMDS
	$(TARGET_MAKE_ENV) $(MAKE) -C $(@D) $(BULKHEAD_MAKE_OPTS) \
		DESTDIR=$(STAGING_DIR) install-sdk $(BULKHEAD_STAGING_GOALS)
endef

define BULKHEAD_INSTALL_TARGET_CMDS
	$(TARGET_MAKE_ENV) $(MAKE) -C $(@D) $(BULKHEAD_MAKE_OPTS) \
		DESTDIR=$(TARGET_DIR) $(BULKHEAD_TARGET_GOALS)
endef

define BULKHEAD_INSTALL_INIT_SYSTEMD
	$(TARGET_MAKE_ENV) $(MAKE) -C $(@D) $(BULKHEAD_MAKE_OPTS) \
		DESTDIR=$(TARGET_DIR) install-service
endef

define BULKHEAD_INSTALL_INIT_SYSV
	$(INSTALL) -D -m 0755 $(BULKHEAD_PKGDIR)/S15bulkhead \
		$(TARGET_DIR)/etc/init.d/S15bulkhead
endef

define BULKHEAD_USERS
	- - bulkhead -1 * - - - Users of links
endef

$(eval $(kernel-module))
$(eval $(generic-package))
