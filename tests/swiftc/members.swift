// Declarations that swiftc does not read back as it prints them.

protocol Spring: Differentiable {
  @differentiable(reverse) var stiffness: Double { get }
  var length: Double { @differentiable(reverse) get @differentiable(reverse) set }
  @differentiable(reverse) subscript(load: Double, coils: Int) -> Double { get }
  @differentiable(reverse, wrt: load) subscript(bare load: Double) -> Double { get }
  @differentiable(reverse) func force(_: Double, _: Int) -> Double
  @differentiable(reverse, wrt: value) func relay<T: Differentiable>(_ value: T) -> T
}
struct Coil: Spring {
  var stiffness: Double
  var length: Double
  @differentiable(reverse) subscript(load: Double, coils: Int) -> Double { load / stiffness }
  @differentiable(reverse, wrt: load) subscript(bare load: Double) -> Double { load * load }
  @differentiable(reverse) func force(_: Double, _: Int) -> Double { stiffness * length }
  @differentiable(reverse, wrt: value) func relay<T: Differentiable>(_ value: T) -> T { value }
}
func stretched<S: Spring>(_ spring: S, _ load: Double) -> Double {
  var spring = spring
  spring.length = spring.length + spring[load, 3]
  return spring.force(load, 1) * spring.stiffness
}
func bare<S: Spring>(_ spring: S, _ load: Double) -> Double { spring.relay(spring[bare: load]) }
check("requirements") { x, y in
  stretched(Coil(stiffness: x, length: y), y) * bare(Coil(stiffness: 1, length: 2), x)
}

class Vessel<Content> {
  @differentiable(reverse where Content: Differentiable) var content: Content
  init(_ content: Content) { self.content = content }
  @differentiable(reverse, wrt: value where T: Differentiable)
  func relay<T>(_ value: T) -> T { value }
}
extension Vessel: Differentiable where Content: Differentiable {}
check("a class's table") { x, y in
  let content: Double = Vessel(x * y).content, relayed: Double = Vessel(1.0).relay(y)
  return content * relayed
}

struct Sample<T> { var value: T }
func sampled<T>(_ make: (T) -> Sample<T>, _ value: T) -> T { make(value).value }
check("a generic type in a closure's") { x, y in x * y * sampled({ Sample(value: $0) }, 2.0) }

struct Item<Item> { var item: Item }

@propertyWrapper struct Tagged {
  var wrappedValue: Double
  let tag: String
  init(wrappedValue: Double, tag: String) { (self.wrappedValue, self.tag) = (wrappedValue, tag) }
}
struct Label { @Tagged(tag: "a (b") var size = 2.0 }

struct Hesitant<T> {
  var value: T
  var name = ""
  init(_ value: T) { self.value = value }
  init?(unless flag: Bool, _ value: T) {
    if !flag { self.init(value) }
    return nil
  }
}
func missing<T>() -> T { { () -> T in fatalError() }() }

struct Inner: Differentiable {
  var stored: Double
  var value: Double { _read { yield stored } _modify { yield &stored } }
}
struct Outer: Differentiable {
  var inner: Inner
  func squared() -> Double { inner.value * inner.value }
}
check("an inlined self") { x, y in Outer(inner: Inner(stored: x * y)).squared() }

func owningType() -> Any.Type { (@differentiable(reverse) (Double, __owned @noDerivative Int) -> Double).self }
