/* SPDX-License-Identifier: BSD-2-Clause */
/* Starts every CPU, counts on all of them under a lock, and passes an IPI round. */
#include <inmate.h>

#define TOKEN_SGI 1
#define INCREMENTS 1000

static struct spinlock lock;
static unsigned int counter, ready;
static bool has_token[CPU_MAX];

static void on_token(unsigned int irq, void *context)
{
	has_token[cpu_id()] = true;
}

static void work(void *argument)
{
	unsigned int cpu = cpu_id(), next = (cpu + 1) % cpu_count();

	printf("smp: CPU %u is up\n", cpu);
	irq_attach(TOKEN_SGI, IRQ_PRIORITY_DEFAULT, on_token, NULL);

	for (int i = 0; i < INCREMENTS; i++) {
		spin_lock(&lock);
		counter++;
		spin_unlock(&lock);
	}

	__atomic_add_fetch(&ready, 1, __ATOMIC_RELEASE);
	if (cpu == 0) {
		while (__atomic_load_n(&ready, __ATOMIC_ACQUIRE) < cpu_count())
			cpu_relax();
		ipi_send(next, TOKEN_SGI);
	}
	irq_wait_until(has_token[cpu]);
	printf("smp: CPU %u has the token\n", cpu);
	if (cpu != 0)
		ipi_send(next, TOKEN_SGI);
}

int main(void)
{
	for (unsigned int cpu = 1; cpu < cpu_count(); cpu++) {
		int result = cpu_start(cpu, work, NULL);

		if (result != PSCI_SUCCESS)
			panic("CPU %u did not start: PSCI error %d", cpu, result);
	}
	work(NULL);
	for (unsigned int cpu = 1; cpu < cpu_count(); cpu++)
		cpu_join(cpu);

	printf("smp: %u CPUs counted to %u\n", cpu_count(), counter);
	return counter != cpu_count() * INCREMENTS;
}
