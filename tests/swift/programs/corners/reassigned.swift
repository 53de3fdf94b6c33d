// When the `deinit` runs of a value that is given to a variable after that may have been consumed.
import _Differentiation

final class Tab { var total = 1.0 }

struct Order: ~Copyable {
  var price: Double
  let tab: Tab
  init(_ price: Double, _ tab: Tab) { self.price = price; self.tab = tab }
  deinit { tab.total = tab.total * 0.5 + price }
  borrowing func taxed() -> Double { 1.25 * price + tab.total }
  mutating func scale(_ k: Double) { price *= k }
}
func serve(_ order: consuming Order) {}
func drop<T: ~Copyable>(_ value: consuming T) {}

public func afterAJoin(_ x: Double, _ y: Double) -> Double {
  let tab = Tab()
  var order = Order(x, tab)
  if x > y { serve(order) }
  var sum = tab.total
  order = Order(y, tab)
  sum += tab.total
  order.scale(x)
  sum *= order.price
  sum += tab.total
  sum *= order.taxed()
  return sum * tab.total
}

public func straightAway(_ x: Double, _ y: Double) -> Double {
  let tab = Tab()
  var order = Order(x, tab)
  serve(order)
  order = Order(y, tab)
  let price = order.price
  return price * tab.total
}

public func neverUsedAgain(_ x: Double, _ y: Double) -> Double {
  let tab = Tab()
  var order = Order(x, tab), sum = 0.0
  drop(order)
  if x > y { sum += x }
  order = Order(y, tab)
  return sum + tab.total
}

public func assignedTwice(_ x: Double, _ y: Double) -> Double {
  let tab = Tab()
  var order = Order(x, tab)
  if x < y { serve(order) }
  order = Order(y, tab)
  var sum = order.taxed()
  sum *= tab.total
  order = Order(x * y, tab)
  sum += order.taxed()
  sum *= tab.total
  if x < 2 * y { sum += tab.total }
  order = Order(3, tab)
  return sum * tab.total
}

public func usedOnOnePath(_ x: Double, _ y: Double) -> Double {
  let tab = Tab()
  var sum = 0.0
  for i in 0..<4 {
    var order = Order(x, tab)
    sum += tab.total
    if i % 2 == 0 { serve(order) }
    order = Order(y + Double(i), tab)
    sum += tab.total
    if i < 2 { sum += order.taxed(); sum += tab.total } else { sum += tab.total * x }
    sum += tab.total
  }
  return sum
}

public func aroundALoop(_ x: Double, _ y: Double) -> Double {
  let tab = Tab()
  var order = Order(x, tab), sum = 0.0
  for i in 0..<4 {
    sum += tab.total
    order = Order(y + Double(i), tab)
    sum += order.taxed()
    sum += tab.total
    if i == 1 { serve(order) } else { sum += tab.total * x }
  }
  return sum * tab.total
}

public func renewedInABranch(_ x: Double, _ y: Double) -> Double {
  let tab = Tab()
  var order = Order(x, tab), sum = 0.0
  for i in 0..<3 {
    if i == 1 { serve(order); order = Order(y, tab) }
    sum += order.taxed()
  }
  return sum * tab.total
}

func replace(_ order: inout Order, _ x: Double, _ tab: Tab) -> Double {
  if x > 1 { serve(order) }
  order = Order(x, tab)
  var sum = tab.total
  if x > 0.5 { sum *= tab.total }
  order = Order(2 * x, tab)
  return sum * tab.total
}
func reuse(_ order: consuming Order, _ x: Double, _ tab: Tab) -> Double {
  if x > 1 { serve(order) }
  order = Order(x, tab)
  let price = order.taxed()
  return price * tab.total
}

public func asParameters(_ x: Double, _ y: Double) -> Double {
  let tab = Tab()
  var order = Order(x, tab)
  let sum = replace(&order, x, tab) + replace(&order, y, tab) + reuse(Order(y, tab), x, tab)
  return sum * tab.total
}

func price(of order: borrowing Order?) -> Double {
  switch order {
  case .some(let held): held.price
  case .none: 0
  }
}

public func inAnOptional(_ x: Double, _ y: Double) -> Double {
  let tab = Tab()
  var order: Order? = Order(x, tab)
  if x > y { drop(order) }
  order = Order(y, tab)
  var sum = tab.total
  order?.scale(x)
  sum += tab.total
  sum *= price(of: order)
  sum += tab.total
  return sum
}

public func seenByAClosure(_ x: Double, _ y: Double) -> Double {
  let tab = Tab()
  func run(_ body: () -> Double) -> Double { body() * tab.total }
  var order = Order(x, tab)
  if x > y { serve(order) }
  order = Order(y, tab)
  let sum = run { order.taxed() }
  return sum * tab.total
}

public func deferred(_ x: Double, _ y: Double) -> Double {
  let tab = Tab()
  var sum = 0.0
  do {
    var order = Order(x, tab)
    if x > y { serve(order) }
    order = Order(y, tab)
    defer { sum += order.taxed() }
    sum += tab.total
  }
  return sum * tab.total
}

struct Table: ~Copyable { var first: Order, second: Order }

public func fieldByField(_ x: Double, _ y: Double) -> Double {
  let tab = Tab()
  var table = Table(first: Order(x, tab), second: Order(y, tab))
  if x > y { drop(table) }
  table = Table(first: Order(2 * x, tab), second: Order(3 * y, tab))
  var sum = table.second.taxed()
  sum *= tab.total
  sum += table.first.taxed()
  return sum * tab.total
}

public func oneField(_ x: Double, _ y: Double) -> Double {
  let tab = Tab()
  var table = Table(first: Order(x, tab), second: Order(y, tab))
  if x > y { serve(table.first) }
  table.first = Order(2 * x, tab)
  let sum = table.first.taxed()
  return sum * tab.total
}

public func fieldsThatEndTogether(_ x: Double, _ y: Double) -> Double {
  let tab = Tab()
  func look(_ table: borrowing Table) -> Double { table.first.price }
  var table = Table(first: Order(x, tab), second: Order(y, tab))
  if x > y { drop(table) }
  table = Table(first: Order(2 * x, tab), second: Order(3 * y, tab))
  let sum = look(table)
  return sum * tab.total
}

func renew<T: ~Copyable>(_ x: Double, _ tab: Tab, _ make: (Double) -> T) -> Double {
  var value = make(x)
  if x > 1 { drop(value) }
  value = make(2 * x)
  return x * tab.total
}

public func generically(_ x: Double, _ y: Double) -> Double {
  let tab = Tab()
  return renew(x, tab) { Order($0 * y, tab) } * tab.total
}

struct Sold: Error {}
func check(_ order: borrowing Order) throws -> Double {
  if order.price > 1 { throw Sold() }
  return order.price
}

public func lastUseThrows(_ x: Double, _ y: Double) -> Double {
  let tab = Tab()
  var order = Order(x, tab)
  if x > y { serve(order) }
  order = Order(y, tab)
  do { return try check(order) * tab.total } catch { return x * tab.total }
}

public func consumedAgain(_ x: Double, _ y: Double) -> Double {
  let tab = Tab()
  var order = Order(x, tab)
  if x > y { serve(order) }
  order = Order(y, tab)
  var sum = tab.total
  if x < y { sum += tab.total; serve(order) } else { sum *= tab.total }
  return sum * tab.total
}

public func endedByHand(_ x: Double, _ y: Double) -> Double {
  let tab = Tab()
  var order = Order(x, tab)
  if x > y { serve(order) }
  order = Order(y, tab)
  let sum = order.price * tab.total
  _ = consume order
  return sum * tab.total
}

public func passedThrough(_ x: Double, _ y: Double) -> Double {
  let tab = Tab()
  func raised(_ order: consuming Order, _ k: Double) -> Order { Order(order.price * k, tab) }
  var order = Order(x, tab), sum = 0.0
  for i in 0..<3 {
    order = raised(order, i == 1 ? x : y)
    sum += tab.total * order.taxed()
  }
  return sum * tab.total
}
