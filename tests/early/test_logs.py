"""Which globals may keep a varied value, where a function of their own gives their address."""

import pytest

import silad
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

SOURCE = """
public var shown: [Double] = []
var hidden: [Double] = []
public func showing(_ x: Double) -> Double { shown.append(x); return x * x }
public func hiding(_ x: Double) -> Double { hidden.append(x); return x * x }
"""


def test_only_a_global_that_no_other_module_can_read_is_a_log():
    module = silad.loads(SOURCE, "swift", order="early")
    assert silad.grad(module["hiding"])(3.0) == 6
    with pytest.raises(silad.NotDifferentiableError, match="global"):
        silad.grad(module["showing"])(3.0)
