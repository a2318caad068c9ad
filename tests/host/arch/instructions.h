/* SPDX-License-Identifier: BSD-2-Clause */
/* Stands in for the hypervisor's header of this name: each instruction goes to the model. */
#ifndef ARCH_INSTRUCTIONS_H
#define ARCH_INSTRUCTIONS_H

#include <stdint.h>

/* Within a process's reach, and clear of what AddressSanitizer keeps for itself. */
#define OWN_AREA 0x300000000000UL

#define STRINGIFY(...) #__VA_ARGS__

uint64_t model_read_register(const char *name);
void model_write_register(const char *name, uint64_t value);
void model_zero_registers(const char *list);
void model_barrier(const char *instruction, const char *kind);
void model_tlbi(const char *operation, uint64_t page);
void model_ic(const char *operation);
void model_dc(const char *operation, uint64_t address);
void model_at(const char *operation, uint64_t address);
void model_wfi(void);
void model_sev(void);
void model_relax(void);
void model_preempt(void);
const void *model_atomic_load(const void *place, unsigned int size);
uint64_t model_load(const void *address, unsigned int size);
void model_store(const void *address, unsigned int size, uint64_t value);

/* Another core may get in before any atomic operation. */
#define __atomic_load_n(place, order) \
	__atomic_load_n((__typeof__(*(place)) *)model_atomic_load(place, sizeof(*(place))), order)
#define __atomic_store_n(...) (model_preempt(), __atomic_store_n(__VA_ARGS__))
#define __atomic_exchange_n(...) (model_preempt(), __atomic_exchange_n(__VA_ARGS__))
#define __atomic_compare_exchange_n(...) (model_preempt(), __atomic_compare_exchange_n(__VA_ARGS__))
#define __atomic_fetch_add(...) (model_preempt(), __atomic_fetch_add(__VA_ARGS__))
#define __atomic_fetch_and(...) (model_preempt(), __atomic_fetch_and(__VA_ARGS__))
#define __atomic_fetch_or(...) (model_preempt(), __atomic_fetch_or(__VA_ARGS__))

#define read_sysreg(name) model_read_register(STRINGIFY(name))
#define write_sysreg(name, value) model_write_register(STRINGIFY(name), (uint64_t)(value))
#define zero_sysregs(...) model_zero_registers(STRINGIFY(__VA_ARGS__))

#define isb() model_barrier("isb", "")
#define dsb(kind) model_barrier("dsb", #kind)
#define dmb(kind) model_barrier("dmb", #kind)
#define wfi() model_wfi()
#define sev() model_sev()
#define psb_csync() model_barrier("psb", "csync")
#define tsb_csync() model_barrier("tsb", "csync")
#define cpu_relax() model_relax()

#define tlbi(operation) model_tlbi(#operation, 0)
#define ic(operation) model_ic(#operation)
#define tlbi_page(operation, page) model_tlbi(#operation, page)
#define dc(operation, address) model_dc(#operation, (uint64_t)(address))
#define at(operation, address) model_at(#operation, address)

#define mmio_read8(address) ((uint8_t)model_load(address, 1))
#define mmio_read32(address) ((uint32_t)model_load(address, 4))
#define mmio_read64(address) model_load(address, 8)
#define mmio_write8(address, value) model_store(address, 1, (uint8_t)(value))
#define mmio_write32(address, value) model_store(address, 4, (uint32_t)(value))
#define mmio_write64(address, value) model_store(address, 8, value)

#endif
