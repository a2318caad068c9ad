# SPDX-License-Identifier: BSD-2-Clause
"""Fetches what Bulkhead needs from Debian, and runs it under QEMU. Standard library only."""
