"""What a test may need of the machine."""

import shutil

import pytest

needs_swiftc = pytest.mark.skipif(shutil.which("swiftc") is None, reason="needs swiftc")
