// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "clocks/cpu_clocks.h"

#include "compat.h"
#include "board/cpu_map.h"
#include "board/node.h"
#include "board/thermal.h"
#include "clocks/cluster.h"
#include "clocks/cpu_topology.h"
#include "core/hypercall.h"
#include "core/records.h"
#include "core/refusal.h"
#include "core/retry.h"
#include "cpus/cpus.h"
#include "cpus/hotplug.h"

#include <linux/cpu.h>
#include <linux/cpufreq.h>
#include <linux/cpuhotplug.h>

/* Guards the next three. cpufreq frees a policy only after its notifier has taken this lock. */
static DEFINE_MUTEX(clusters_lock);
static bool started;
static LIST_HEAD(clusters);
static struct cpumask steady_cpus; /* each cluster that has one of these is held */

static int hotplug_state;

#define for_each_cluster(cluster) list_for_each_entry(cluster, &clusters, link)

static bool cpufreq_driver_is_loaded(void)
{
#ifdef CONFIG_CPU_FREQ
	return cpufreq_get_current_driver();
#else
	return false;
#endif
}

static bool must_be_held(const struct cluster *cluster)
{
	return cpumask_intersects(cluster->policy->related_cpus, &steady_cpus);
}

static struct cluster *cluster_of(unsigned int cpu)
{
	struct cluster *cluster;

	for_each_cluster(cluster) {
		if (cpumask_test_cpu(cpu, cluster->policy->related_cpus))
			return cluster;
	}
	return NULL;
}

static unsigned int first_cpu_of(const struct cpufreq_policy *policy)
{
	return cpumask_first(policy->related_cpus);
}

static int add_cluster(struct cpufreq_policy *policy)
{
	struct cluster *cluster;

	if (!started || cluster_of(first_cpu_of(policy)))
		return 0;
	cluster = kzalloc(sizeof(*cluster), GFP_KERNEL);
	if (!cluster)
		return -ENOMEM;
	cluster->policy = policy;
	list_add_tail(&cluster->link, &clusters);
	if (!must_be_held(cluster))
		return 0;

	/* It has appeared under a cell, as when cpufreq's driver is loaded late. */
	pr_notice(
		"CPUs %*pbl: cpufreq found them after a cell was created, so they keep their rate\n",
		cpumask_pr_args(policy->related_cpus));
	return cluster_hold(cluster, true);
}

static void remove_cluster(struct cluster *cluster)
{
	cluster_release(cluster);
	list_del(&cluster->link);
	kfree(cluster);
}

/* Linux hands out only those policies that have a CPU online. */
static int add_active_clusters(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct cpufreq_policy *policy = cpufreq_cpu_get(cpu);
		int error;

		if (!policy)
			continue;
		/* One that is still being set up will come through the notifier. */
		error = cpufreq_policy_is_ready(policy) ? add_cluster(policy) : 0;
		cpufreq_cpu_put(policy);
		if (error)
			return error;
	}
	return 0;
}

static void refresh_clusters(void)
{
	struct cluster *cluster;

	for_each_cluster(cluster)
		cluster_refresh(cluster);
}

static void refresh_after_change(struct work_struct *work)
{
	/* Wait for the hotplug operation to end, since cpufreq's callback may come after ours. */
	cpus_read_lock();
	cpus_read_unlock();

	mutex_lock(&clusters_lock);
	if (add_active_clusters())
		pr_err("a CPU's clock cannot be held\n");
	refresh_clusters();
	mutex_unlock(&clusters_lock);
}

static DECLARE_WORK(refresh_work, refresh_after_change);

static int on_hotplug(unsigned int cpu)
{
	queue_work(system_dfl_wq, &refresh_work);
	return 0;
}

/* A new policy's governor has not started yet when this runs, so it never changes a held rate. */
static int on_policy_event(struct notifier_block *block, unsigned long event, void *policy)
{
	struct cluster *cluster;

	mutex_lock(&clusters_lock);
	cluster = cluster_of(first_cpu_of(policy));
	if (event == CPUFREQ_REMOVE_POLICY && cluster)
		remove_cluster(cluster);
	else if (event == CPUFREQ_CREATE_POLICY && add_cluster(policy))
		pr_err("the clock of CPU %u cannot be held\n", first_cpu_of(policy));
	mutex_unlock(&clusters_lock);

	queue_work(system_dfl_wq, &refresh_work);
	return NOTIFY_OK;
}

static struct notifier_block policy_notifier = { .notifier_call = on_policy_event };

int cpu_clocks_start(void)
{
	int error = clusters_init();

	if (error)
		return error;
	mutex_lock(&clusters_lock);
	started = true;
	mutex_unlock(&clusters_lock);

	/* This fails only where cpufreq is turned off, and then there never is a policy. */
	cpufreq_register_notifier(&policy_notifier, CPUFREQ_POLICY_NOTIFIER);
	hotplug_state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "bulkhead:clocks",
						  on_hotplug, on_hotplug);
	if (hotplug_state < 0)
		return hotplug_state;

	mutex_lock(&clusters_lock);
	error = add_active_clusters();
	mutex_unlock(&clusters_lock);
	return error;
}

void cpu_clocks_stop(void)
{
	struct cluster *cluster, *next;

	if (!started)
		return;

	/* Do this while the notifier is registered, which keeps the policies from being freed. */
	mutex_lock(&clusters_lock);
	started = false;
	cpumask_clear(&steady_cpus);
	list_for_each_entry_safe(cluster, next, &clusters, link)
		remove_cluster(cluster);
	mutex_unlock(&clusters_lock);

	cpufreq_unregister_notifier(&policy_notifier, CPUFREQ_POLICY_NOTIFIER);
	if (hotplug_state > 0)
		cpuhp_remove_state_nocalls(hotplug_state);
	cancel_work_sync(&refresh_work);
	clusters_exit();
}

/* The caller holds clusters_lock. */
static int begin_holding(const struct cpumask *cpus)
{
	struct cluster *cluster;
	int error = add_active_clusters();

	if (error)
		return error;
	topology_add_clock_sources(&steady_cpus, cpus);
	for_each_cluster(cluster) {
		error = must_be_held(cluster) ? cluster_hold(cluster, false) : 0;
		if (error)
			return error;
	}
	return 0;
}

/* The caller holds clusters_lock. */
static int check_rates_are_set(struct bulkhead_refusal *refusal)
{
	const struct cluster *cluster;

	for_each_cluster(cluster) {
		int error = READ_ONCE(cluster->error);

		if (cluster->held_rate && error)
			return refuse(refusal, BULKHEAD_REFUSED_CLOCK_NOT_HELD,
				      first_cpu_of(cluster->policy), -error);
	}
	return 0;
}

static int hold(const struct cpumask *cpus, struct bulkhead_refusal *refusal)
{
	int error;

	mutex_lock(&clusters_lock);
	error = begin_holding(cpus);
	refresh_clusters();
	mutex_unlock(&clusters_lock);
	clusters_settle();
	if (error)
		return error;

	mutex_lock(&clusters_lock);
	error = check_rates_are_set(refusal);
	mutex_unlock(&clusters_lock);
	return error;
}

/* Linux makes no policy for CPUs that are all offline, so a driver that binds later misses them. */
static bool needs_driver_first(const struct cell *cell, unsigned int cpu)
{
	return IS_ENABLED(CONFIG_CPU_FREQ) && !cpufreq_driver_is_loaded() &&
	       thermal_is_cooling_device(topology_cpu_node(cpu)) &&
	       topology_cluster_goes_offline(cpu, &cell->cpus);
}

/* A driver that never comes is no reason to refuse: Linux could not have slowed the CPUs either. */
static int await_driver(const struct cell *cell)
{
	struct retry retry = retry_begin_for_provider();
	bool waited = false;
	unsigned int cpu;

	for_each_cpu(cpu, &cell->cpus) {
		int error = 0;

		while (!error && needs_driver_first(cell, cpu)) {
			error = retry_sleep(&retry);
			waited = true;
		}
		if (error == -EINTR)
			return error;
		if (error)
			pr_notice("CPU %u has no cpufreq driver, so no thermal trip will slow it\n",
				  cpu);
	}
	/* A driver counts as loaded before it has made its policies. */
	if (waited)
		wait_for_device_probe();
	return 0;
}

/* Whether the CPU is offline, and has to come online before its clock can be held. */
static bool needs_waking(unsigned int cpu)
{
	const struct cluster *cluster = NULL;
	bool result;

	if (cpu_online(cpu) || !cpu_present(cpu) || !cpufreq_driver_is_loaded())
		return false;

	mutex_lock(&clusters_lock);
	if (!add_active_clusters())
		cluster = cluster_of(cpu);
	result = !cluster || (!cluster->held_rate && cluster_is_uncontrolled(cluster));
	mutex_unlock(&clusters_lock);
	return result;
}

static int wake_cpus(const struct cell *cell, struct cpumask *woken,
		     struct bulkhead_refusal *refusal)
{
	unsigned int cpu;

	for_each_cpu(cpu, &cell->cpus) {
		int error;

		if (!needs_waking(cpu))
			continue;
		/* Firmware may not start a CPU twice, so EL2 must park it afterwards. */
		error = cpus_begin_parking(cell, refusal);
		if (error)
			return error;
		if (!add_cpu(cpu))
			cpumask_set_cpu(cpu, woken);
	}
	return 0;
}

int cpu_clocks_hold(const struct cell *cell, struct bulkhead_request *request)
{
	static struct cpumask woken; /* it may be too large for the stack */
	unsigned int cpu;
	int error = await_driver(cell);

	if (error)
		return error;

	cpumask_clear(&woken);
	error = wake_cpus(cell, &woken, &request->refusal);
	if (!error)
		error = hold(&cell->cpus, &request->refusal);
	/* If one stays online, cpus_take() tries again, and refuses with the cause. */
	for_each_cpu(cpu, &woken)
		hotplug_take_offline(cpu);
	if (error)
		cpus_end_parking(cell);
	return error;
}

int cpu_clocks_hold_cpu(unsigned int cpu, struct bulkhead_request *request)
{
	return hold(cpumask_of(cpu), &request->refusal);
}

/* Whether a thermal trip is meant to slow the cluster, and it is not at its lowest rate already. */
static bool needs_cooling(const struct cluster *cluster)
{
	const struct cpufreq_policy *policy = cluster->policy;
	unsigned int rate = cluster->held_rate ?: cluster_chosen_rate(cluster);
	unsigned int cpu;

	if (rate <= policy->cpuinfo.min_freq)
		return false;
	for_each_cpu(cpu, policy->related_cpus) {
		if (thermal_is_cooling_device(topology_cpu_node(cpu)))
			return true;
	}
	return false;
}

int cpu_clocks_check_cooled(const struct cell *cell, struct bulkhead_request *request)
{
	unsigned int cpu;
	int error = 0;

	flush_work(&refresh_work);
	clusters_settle();

	mutex_lock(&clusters_lock);
	for_each_cpu(cpu, &cell->cpus) {
		const struct cluster *cluster = cluster_of(cpu);

		if (cluster && cluster_is_uncontrolled(cluster) && needs_cooling(cluster)) {
			error = refuse(&request->refusal, BULKHEAD_REFUSED_CLOCK_UNCOOLED, cpu,
				       cluster->policy->cpuinfo.min_freq);
			break;
		}
	}
	mutex_unlock(&clusters_lock);
	return error;
}

static int check_can_freeze(unsigned int cpu, struct bulkhead_refusal *refusal)
{
	const struct cluster *cluster;
	int error = 0;

	mutex_lock(&clusters_lock);
	cluster = cluster_of(cpu);
	if (cluster && needs_cooling(cluster))
		error = refuse(refusal, BULKHEAD_REFUSED_SEAL_ENDS_COOLING, cpu,
			       cluster->policy->cpuinfo.min_freq);
	mutex_unlock(&clusters_lock);
	return error;
}

/* Among the KEEP_AWAKE notes are the CPUs whose clocks Linux can no longer set after the seal. */
int cpu_clocks_check_seal(const struct cell *root, struct bulkhead_request *request)
{
	const struct bulkhead_item *note;

	for_each_note(note, cell_latest(root)->descriptor, BULKHEAD_NOTE_KEEP_AWAKE) {
		struct device_node *node = node_from_note(note);
		int cpu;

		if (IS_ERR(node))
			return PTR_ERR(node);
		cpu = node ? of_cpu_node_to_id(node) : -ENODEV;
		of_node_put(node);
		if (cpu >= 0 && check_can_freeze(cpu, &request->refusal))
			return REFUSED;
	}
	return 0;
}

void cpu_clocks_release_unneeded(void)
{
	static struct cpumask needed; /* it may be too large for the stack */
	struct bulkhead_info info = {};
	struct cluster *cluster;
	const struct cell *cell;

	/* A lost CPU may still be running a cell's code. */
	query_hypervisor(&info);
	cpu_map_to_mask(&needed, info.lost_cpus);
	for_each_cell(cell) {
		if (!cell_is_root(cell))
			cpumask_or(&needed, &needed, &cell->cpus);
	}

	mutex_lock(&clusters_lock);
	cpumask_clear(&steady_cpus);
	topology_add_clock_sources(&steady_cpus, &needed);
	for_each_cluster(cluster) {
		if (!must_be_held(cluster))
			cluster_release(cluster);
	}
	refresh_clusters();
	mutex_unlock(&clusters_lock);
}

/*
 * Linux may be ending because of a critical trip, and cells may outlive it. Nothing will act on a
 * trip then, so on a chip that is hot already they are left at their lowest rate.
 */
void cpu_clocks_prepare_for_shutdown(void)
{
	struct cluster *cluster;

	if (cpumask_empty(&steady_cpus) || !thermal_is_past_trip())
		return;
	mutex_lock(&clusters_lock);
	for_each_cluster(cluster)
		cluster_slow_down(cluster);
	mutex_unlock(&clusters_lock);
	pr_notice("Linux ends on a hot chip, so the cells' CPUs are at their lowest rate\n");
}

ssize_t cpu_clocks_emit(char *text)
{
	const struct cluster *cluster;
	int length = 0;

	mutex_lock(&clusters_lock);
	for_each_cluster(cluster) {
		if (!cluster->held_rate)
			continue;
		length += sysfs_emit_at(text, length, "%*pbl %u %u %u\n",
					cpumask_pr_args(cluster->policy->related_cpus),
					cluster->held_rate, READ_ONCE(cluster->policy->cur),
					READ_ONCE(cluster->throttle_count));
	}
	mutex_unlock(&clusters_lock);
	return length;
}
