// Property wrappers that compute. swiftc takes each setter for a plain store.

@propertyWrapper struct Bounded<V: Comparable> {
  var value: V
  let low: V, high: V
  init(wrappedValue: V, _ low: V, _ high: V) { (value, self.low, self.high) = (wrappedValue, low, high) }
  var wrappedValue: V {
    get { value }
    set { value = newValue < low ? low : newValue > high ? high : newValue }
  }
}
@propertyWrapper enum Deferred<V> {
  case pending(() -> V), ready(V)
  init(wrappedValue: @autoclosure @escaping () -> V) { self = .pending(wrappedValue) }
  var wrappedValue: V {
    get {
      switch self {
      case .pending(let make): return make()
      case .ready(let value): return value
      }
    }
    set { self = .ready(newValue) }
  }
}
@propertyWrapper struct Doubled {
  var logarithm: Double
  init(wrappedValue: Double) { logarithm = log(wrappedValue) }
  var wrappedValue: Double { get { 2 * exp(logarithm) } set { logarithm = log(newValue) } }
}
@propertyWrapper struct Smoothed {
  var mean: Double
  init(wrappedValue: Double) { mean = wrappedValue }
  var wrappedValue: Double { get { mean } set { mean = 0.75 * mean + 0.25 * newValue } }
}
@propertyWrapper struct Remembered<V> {
  var past: [V] = []
  var wrappedValue: V { didSet { past.append(oldValue) } }
}
enum Lock { case open, shut }
@propertyWrapper struct Locked {
  var kept: Double
  var lock = Lock.shut
  init(wrappedValue: Double) { kept = wrappedValue }
  var wrappedValue: Double {
    get { kept }
    set {
      switch lock {
      case .open: kept = newValue
      case .shut: lock = .open
      }
    }
  }
}
@propertyWrapper struct Frozen {
  var kept: Double
  init(wrappedValue: Double) { kept = wrappedValue }
  var wrappedValue: Double { get { kept } set {} }
}
@propertyWrapper struct Reverted {
  var wrappedValue: Double { didSet { wrappedValue = oldValue } }
}
@propertyWrapper struct Stored<V> { var wrappedValue: V }

struct Panel: Differentiable {
  @Bounded(-1, 1) var bounded = 0.5
  @Deferred var deferred = 2.0
  @Doubled var doubled = 2.0
  @Smoothed var smoothed = 2.0
  @Remembered var remembered = 2.0
  @Locked var locked = 2.0
  @Frozen var frozen = 2.0
  @Reverted var reverted = 2.0
  @Stored @Bounded(-1, 1) var nested = 0.5
  @Stored var watched = 1.0 { didSet { plain += watched * oldValue } }
  var plain = 1.0
}
check("bounds") { x, y in
  var panel = Panel()
  panel.bounded = x
  panel.bounded *= y
  panel.nested = x
  return panel.bounded * panel.nested
}
check("an enum, and a getter that computes") { x, y in
  var panel = Panel()
  panel.doubled = x
  panel.deferred = panel.deferred * y
  return panel.deferred * panel.doubled
}
check("earlier values") { x, y in
  var panel = Panel()
  (panel.smoothed, panel.remembered, panel.watched) = (x, x, x)
  (panel.smoothed, panel.remembered, panel.watched) = (y, panel.remembered * y, y)
  return panel.smoothed * panel.remembered * panel.plain
}
check("ignored values") { x, y in
  var panel = Panel()
  (panel.locked, panel.frozen, panel.reverted) = (x, x, x)
  panel.locked *= y
  return panel.locked * panel.frozen * panel.reverted
}

@propertyWrapper struct Positive {
  var kept: Double?
  let fallback: Double
  init(wrappedValue: Double) { fallback = wrappedValue }
  var wrappedValue: Double { get { kept ?? fallback } set { kept = newValue > 0 ? newValue : nil } }
}
@propertyWrapper struct Late<V> {
  var kept: V?
  let make: () -> V
  init(wrappedValue: @autoclosure @escaping () -> V) { make = wrappedValue }
  var wrappedValue: V { get { kept ?? make() } set { kept = newValue } }
}
@propertyWrapper struct Traced {
  var half = 1.0
  var wrappedValue: Double { get { print(terminator: ""); return 2 * half } set { half = newValue / 2 } }
}
struct Defaults: Differentiable {
  @Traced var traced: Double
  @Positive var positive = 2.0
  @Late var late = [3.0]
}
check("getters that fall back or print") { x, y in
  var defaults = Defaults()
  defaults.positive = y
  defaults.positive *= x
  defaults.late = [defaults.late[0] * x, y]
  defaults.traced *= defaults.positive
  return defaults.traced * defaults.late[0] * defaults.late[1]
}

struct Holder<T: Differentiable>: Differentiable { @Deferred var item: T }
func refilled<T: Differentiable>(_ holder: Holder<T>, _ item: T) -> T {
  var holder = holder
  holder.item = item
  return holder.item
}
check("a generic owner") { x, y in refilled(Holder(item: 1.0), x * y) }

struct Scaled: Differentiable {
  var kept: Double
  var shown: Double {
    @storageRestrictions(initializes: kept) init { kept = newValue * 2 }
    get { kept }
    set { kept = newValue * 3 }
  }
  init(_ value: Double) {
    shown = value
    shown = shown * value
  }
}
check("a setter in an initializer") { x, y in Scaled(x).kept * y }
