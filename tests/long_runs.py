"""The switch for the tests that the default run leaves out."""

import os

import pytest

IS_LONG = bool(os.environ.get("SILAD_LONG_TESTS"))
long = pytest.mark.skipif(not IS_LONG, reason="set SILAD_LONG_TESTS=1")
