# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=dash
# Functions for every step that harness.boot runs.

# wait_for COMMAND...: repeats a command until it succeeds, for a minute or more.
wait_for() {
	local tries=0
	until "$@"; do
		if [ $((tries += 1)) -gt 600 ]; then
			echo "gave up waiting for: $*" >&2
			return 1
		fi
		sleep 0.1
	done
}

# fails COMMAND...: unlike `! COMMAND`, it ends the step if the command succeeds.
fails() {
	if "$@"; then
		echo "should have failed: $*" >&2
		return 1
	fi
}

# cell_said CELL PATTERN
cell_said() {
	bulkhead cell console "$1" | grep -q -- "$2"
}
