"""Where swiftc skips a `deinit`. `programs/corners/reassigned.swift` has where it does not."""

import pytest

import silad
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

SOURCE = """\
final class Tab { var total = 0.0 }
struct Order: ~Copyable {
  var price: Double, tab: Tab
  deinit { tab.total += price }
}
func field(_ x: Double) -> Double {
  let tab = Tab()
  var order = Order(price: x, tab: tab)
  if x > 1 { _ = consume order }
  order = Order(price: 2, tab: tab)
  let price = order.price
  return price * tab.total
}
func payload(_ x: Double) -> Double {
  let tab = Tab()
  var order: Order? = Order(price: x, tab: tab)
  if x > 1 { _ = consume order }
  order = Order(price: 2, tab: tab)
  order?.price *= x
  return tab.total
}
"""


def test_a_last_use_of_a_part_is_refused(tmp_path):
    (tmp_path / "orders.swift").write_text(SOURCE)
    module = silad.load(tmp_path / "orders.swift")
    for name, line in {"field": 11, "payload": 19}.items():
        with pytest.raises(silad.CompileError, match=rf"orders.swift:{line}:.*skip the 'deinit'"):
            module[name](3.0)
