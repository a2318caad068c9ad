# SPDX-License-Identifier: BSD-2-Clause
# The benchmark suite. docs/performance.md describes it.

YARDSTICK ?= ../shared/yardstick

BENCH_OUT := $(BUILD)/bench
BENCH_TOOLS := $(BENCH_OUT)/stopwatch $(BENCH_OUT)/el2.so
BENCH_CFLAGS := -std=gnu11 -D_GNU_SOURCE -O2 -Wall -Wextra -Werror
BENCH_RUN := PYTHONPATH=ci:bench CROSS_COMPILE=$(CROSS_COMPILE) $(VENV)/bin/python -m bulkhead_bench

.PHONY: bench bench-tools bench-docs lint-bench

bench: setup
	@$(MAKE) $(PARALLEL) --silent runnable bench-tools
	@$(BENCH_RUN) run --yardstick '$(YARDSTICK)' $(addprefix --gic ,$(GIC)) \
		$(addprefix --jobs ,$(JOBS)) $(PARTS)

bench-docs: venv
	@$(BENCH_RUN) docs

bench-tools: $(BENCH_TOOLS)
TEST_TARGETS += bench-tools

$(BENCH_OUT)/stopwatch: bench/programs/stopwatch.c bench/plugin/mark.h
	@mkdir -p $(@D)
	$(CROSS_COMPILE)gcc $(BENCH_CFLAGS) -static -s $< -o $@

$(BENCH_OUT)/el2.so: $(wildcard bench/plugin/*.c bench/plugin/*.h) include/bulkhead/hypercall.h
	@mkdir -p $(@D)
	$(HOSTCC) $(BENCH_CFLAGS) -Wno-unused-parameter -Iinclude -shared -fPIC $< -o $@

LINT_TARGETS += lint-bench
lint-bench:
	cppcheck --quiet --error-exitcode=1 --enable=warning,performance,portability --std=c11 \
		--platform=unix64 -Iinclude $(wildcard bench/*/*.c)
