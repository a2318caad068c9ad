# SPDX-License-Identifier: BSD-2-Clause
"""Measures every published figure under QEMU's -icount. docs/performance.md has the method."""
