# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# BULKHEAD_IMAGE is the absolute path of the hypervisor's image, which the module embeds.

obj-m := bulkhead.o
bulkhead-y := $(addprefix driver/, \
	board.o bridge.o cell.o console.o cpus.o entry.o guards.o hypercall.o image.o load.o \
	loader.o mailbox.o main.o platform.o status.o sysfs.o system.o)

# This one needs nothing of the other, and also serves a Linux cell.
obj-$(if $(CONFIG_PCI),m) += bulkhead-link.o
bulkhead-link-y := driver/link/file.o driver/link/pci.o
bulkhead-link-$(CONFIG_NET) += driver/link/ethernet.o

ccflags-y := -I$(src)/include
asflags-y := -DBULKHEAD_IMAGE='"$(BULKHEAD_IMAGE)"'

$(obj)/driver/image.o: $(BULKHEAD_IMAGE)
