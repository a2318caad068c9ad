# SPDX-License-Identifier: BSD-2-Clause
"""Lets `python -m bulkhead_config` stand for `bulkhead-config`."""

import sys

from .cli import main

sys.exit(main())
