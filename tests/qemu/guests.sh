# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=dash
# Functions for the steps that run the guests in inmates/tests/.

# The addresses are those of guests.py, and the slots those of common/board.h.
BOARD=0xb0000000
READ_ONLY=0xb0001000

enable() {
	insmod bulkhead.ko
	bulkhead enable system.cell
	devmem $READ_ONLY 32 0x600df00d
}

slot_of() {
	case $1 in
	guest) echo 0 ;;
	virtual) echo 1 ;;
	direct) echo 2 ;;
	esac
}

# word_of CELL INDEX: the address of a word in the cell's slot.
word_of() {
	echo $((BOARD + 16 * $(slot_of "$1") + 4 * $2))
}

discard() {
	if [ -d "/sys/kernel/bulkhead/cells/$1" ]; then
		bulkhead cell destroy "$1" --force >/dev/null
	fi
}

# start CELL GUEST [COMMAND LINE]: in a new cell.
start() {
	discard "$1"
	for word in 0 1 2; do
		devmem "$(word_of "$1" $word)" 32 0
	done
	bulkhead cell run "$1.cell" "$2.elf" -c "slot=$(slot_of "$1") ${3-}" >/dev/null
}

# show CELL: its console, its state, and its fault if it has one.
show() {
	bulkhead cell console "$1" | tr -d '\r'
	echo "state: $(cat "/sys/kernel/bulkhead/cells/$1/state")"
	echo "fault: $(sed "s/^$1: //" "/sys/kernel/bulkhead/cells/$1/fault")"
}

# finish CELL: waits for it to stop, and shows it.
finish() {
	bulkhead cell wait "$1" --timeout 200 >/dev/null 2>&1 || true
	show "$1"
	bulkhead cell destroy "$1" >/dev/null
}

# run GUEST [COMMAND LINE]
run() {
	start guest "$@"
	finish guest
}

is_running() {
	[ "$(cat "/sys/kernel/bulkhead/cells/$1/state")" = running ]
}

said_or_stopped() {
	cell_said "$1" "$2" || ! is_running "$1"
}

# await CELL PATTERN: if the cell stops or never says it, shows why and fails.
await() {
	if ! wait_for said_or_stopped "$1" "$2" || ! cell_said "$1" "$2"; then
		show "$1" >&2
		return 1
	fi
}

has_reached() {
	[ $(($(devmem "$(word_of "$1" 0)" 32))) -ge "$2" ] || ! is_running "$1"
}

# reach CELL N: lets it run to checkpoint N, and prints its exit counters there.
reach() {
	allow "$1" $(($2 - 1))
	wait_for has_reached "$1" "$2" || wait_for has_reached "$1" "$2"
	print_exits "$1"
}

print_exits() {
	echo "exits $1: $(tr '\n' ' ' <"/sys/kernel/bulkhead/cells/$1/exits")"
}

allow() {
	devmem "$(word_of "$1" 1)" 32 "$2"
}

# Two neighbours, one in each delivery mode, which must notice nothing between these calls.
call_witnesses() {
	start virtual witness "a=209 b=212"
	start direct witness "a=211 b=214 busy"
	reach virtual 1
	reach direct 1
}

hear_witnesses() {
	for witness in virtual direct; do
		print_exits $witness
		echo | timeout 200 bulkhead cell console $witness -f >/dev/null
		finish $witness | sed "s/^/$witness says: /"
	done
}

# Each of the guest's CPUs is Linux's again, and takes its timer's interrupt and IPIs.
root_cpus_work() {
	for cpu in 1 2 3; do
		timeout 60 taskset -c $cpu sleep 0.02
	done
}

# said_times CELL PATTERN COUNT
said_times() {
	[ "$(bulkhead cell console "$1" | grep -c -- "$2")" -ge "$3" ]
}
