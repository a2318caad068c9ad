# SPDX-License-Identifier: BSD-2-Clause
"""The binary descriptors of include/bulkhead/descriptor.h, and the headers that add records.

Like the C headers, the package is one namespace, which its users import as `abi`. It checks the
framing and nothing else, so it encodes a wrong system as readily as a right one:

    cell = Descriptor.decode(path.read_bytes())
    cell.first(Region).physical += PAGE_SIZE
    cell.records.append(Irqs(first=100, count=4))
    path.write_bytes(cell.encode())
"""

from .framing import *  # noqa: F403
from .items import *  # noqa: F403
from .limits import *  # noqa: F403
from .notes import *  # noqa: F403
from .records import *  # noqa: F403
from .virtio import *  # noqa: F403
