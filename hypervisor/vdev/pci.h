/* SPDX-License-Identifier: BSD-2-Clause */
/* The PCI configuration space (ECAM) of a cell's links, and of the host bridge that they are behind. */
#pragma once

#include <vdev/ivshmem.h>

/* Its state is a `struct pci_bus`. */
extern const struct mmio_device pci_ecam_device;

/* That device's handlers, for a feature that adds functions of its own to the space. */
u64 pci_ecam_read(struct vcpu *self, struct register_access access, void *state);
void pci_ecam_write(struct vcpu *self, struct register_access access, u64 value, void *state);

/* Puts each of the cell's links into its power-on state, which the other peers see as state 0. */
void pci_reset(struct pci_bus *bus);

/* These may be called while the cell runs. */

/* Puts a peer, which has its record, into that record's slot. */
void pci_plug(struct pci_bus *bus, struct peer *peer);
/* A vCPU that has already found the peer's registers may still be in that access afterwards. */
void pci_unplug(struct pci_bus *bus, unsigned int slot);
/* Sets the cell's state to 0 on each of its links. */
void pci_clear_states(struct pci_bus *bus);
