# SPDX-License-Identifier: BSD-2-Clause
import pytest


@pytest.fixture(scope="module", params=["virtual", "direct"])
def mode(request):
    return request.param
