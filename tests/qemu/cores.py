# SPDX-License-Identifier: BSD-2-Clause
"""Bringing a core file from the root cell to the host, and opening it there."""

import base64
import gzip
import subprocess

PACKED = "packed() { gzip | base64 -w0; }\n"


def unpack(text, path):
    """Restores a file that has gone through `packed`."""
    path.write_bytes(gzip.decompress(base64.b64decode(text)))
    return path


def gdb(program, core, *commands):
    options = [word for command in commands for word in ("-ex", command)]
    command = ["gdb-multiarch", "-nx", "-batch", *options, program, core]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout
