import _Differentiation

struct Point: Differentiable {
    var x: Double
    var y: Double
    @noDerivative var label = 1.0
    var sum: Double {
        get { x + y }
        set { x = newValue - y }
    }
    mutating func scale(_ k: Double) { x *= k; y *= k * label }
}

@_silgen_name("rotating")
public func rotating(_ x: Double, _ y: Double) -> Double {
    var (a, b) = (x, y)
    var n = 0
    outer: repeat {
        n += 1
        for i in 0..<3 {
            if i == n { continue outer }
            if a > 40 { return a * b }
            (a, b) = (b, a * b + 0.5)
        }
    } while n < 3
    return a - b
}

@_silgen_name("properties")
public func properties(_ x: Double, _ y: Double) -> Double {
    var p = Point(x: x, y: y * y)
    p.scale(x)
    p.sum *= y
    return p.x * p.y
}

@_silgen_name("elements")
public func elements(_ x: Double, _ y: Double) -> Double {
    var a = [x, 2, x * y]
    a[1] *= y
    a[0] = a[1] + a[2]
    return a[0] * a[2]
}

func positive(_ x: Double) -> Double? { x > 0 ? x * x : nil }

@_silgen_name("optionals")
public func optionals(_ x: Double, _ y: Double) -> Double {
    if let lost = positive(-x) { return lost }
    return positive(x * y)! * y
}

struct Negative: Error {}

func checked(_ x: Double) throws -> Double {
    if x < 0 { throw Negative() }
    return x * x
}

@_silgen_name("throwing")
public func throwing(_ x: Double, _ y: Double) -> Double {
    var total = x
    for sign in 0..<2 {
        do { total *= try checked(sign == 0 ? y : -y) } catch { total += x * y }
    }
    return total
}

func last<T>(_ a: T, _ b: T) -> T {
    var result = a
    result = b
    return result
}

@differentiable(reverse)
func product(_ a: Double, _ b: Double) -> Double { a * b }

@differentiable(reverse, wrt: x)
func twice(_ f: @differentiable(reverse) (Double) -> Double, _ x: Double) -> Double { f(f(x)) }

struct Line: Differentiable {
    var slope: Double
    @differentiable(reverse)
    func at(_ x: Double) -> Double { slope * x * x }
}

@_silgen_name("functions")
public func functions(_ x: Double, _ y: Double) -> Double {
    twice(Line(slope: 0.5).at, last(y, x)) * twice({ product($0, 3) }, y)
}

@propertyWrapper struct Boxed<T> { var wrappedValue: T }

struct Wrapping: Differentiable {
    @Boxed var value: Double = 0
}

@_silgen_name("locals")
public func locals(_ x: Double, _ y: Double) -> Double {
    var total = Wrapping()
    func add(_ k: Double) { total.value += k * x }
    do {
        defer { total.value *= y }
        add(y)
    }
    return total.value
}

func cube(_ x: Double) -> Double { x * x * x }

@derivative(of: cube)
func cubeVJP(_ x: Double) -> (value: Double, pullback: (Double) -> Double) {
    (cube(x), { 3 * x * x * $0 })
}

@_silgen_name("registered")
public func registered(_ x: Double, _ y: Double) -> Double { cube(x * y) * y }

var stash = 0.0
func put(_ x: Double) { stash = x }

@_silgen_name("throughGlobal")
public func throughGlobal(_ x: Double, _ y: Double) -> Double {
    put(x)
    return stash * y
}

final class Cell { var value = 0.0 }

@_silgen_name("throughObject")
public func throughObject(_ x: Double, _ y: Double) -> Double {
    let cell = Cell()
    cell.value = x
    return cell.value * y
}

@_silgen_name("throughCapture")
public func throughCapture(_ x: Double, _ y: Double) -> Double {
    var total = 0.0
    let add = { (k: Double) in total += k }
    add(x)
    return total * y
}

func bits(_ x: Double) -> UInt64 { x.bitPattern }

@_silgen_name("throughBits")
public func throughBits(_ x: Double, _ y: Double) -> Double { Double(bitPattern: bits(x)) * y }

@noDerivative func multiply(_ total: inout Double, by factor: Double) { total *= factor }
func nonvarying(_ x: Double, _ y: Double) -> Double {
  var varied = x, constant = 1.0
  multiply(&varied, by: y)
  multiply(&constant, by: y)
  return varied + constant
}

func square(_ x: Double) -> Double { x * x }

func slopes(_ x: Double, _ y: Double) -> Double {
    var total = 0.0
    for _ in 0..<2 { total += gradient(at: x, of: square) }
    return total * y
}

final class Dying {
    let value: Double
    init(_ value: Double) { self.value = value }
    deinit { stash = value }
}

func throughDeinit(_ x: Double, _ y: Double) -> Double {
    _ = Dying(x)
    return stash * y
}

struct Handle {
    var cell: Cell
    var value: Double {
        get { cell.value }
        _modify { yield &cell.value }
    }
}

func throughKeyPath(_ x: Double, _ y: Double) -> Double {
    let cell = Cell(), path: WritableKeyPath<Handle, Double> = \.cell.value
    var handle = Handle(cell: cell)
    handle[keyPath: path] = x
    return cell.value * y
}

func increase(_ handle: inout Handle, _ x: Double) { handle.value += x }

func throughYield(_ x: Double, _ y: Double) -> Double {
    let cell = Cell()
    var handle = Handle(cell: cell)
    increase(&handle, x)
    return cell.value * y
}

struct Spy: Equatable {
    var value: Double
    static func == (a: Spy, b: Spy) -> Bool { stash = a.value; return true }
}

func throughEquality(_ x: Double, _ y: Double) -> Double {
    _ = [Spy(value: x)].contains(Spy(value: x))
    return stash * y
}

func throughConstant(_ x: Double, _ y: Double) -> Double {
    let f: @differentiable(reverse) (Double, @noDerivative Double) -> Double = { stash = $1; return $0 }
    _ = f(1, x)
    return stash * y
}

func throughElement(_ x: Double, _ y: Double) -> Double {
    var pairs = [(0.0, 0.0)]
    pairs[0].0 = x
    return pairs[0].0 * y
}

func throughDictionary(_ x: Double, _ y: Double) -> Double {
    var table = [1: 1.0]
    table[1]! *= x
    return table[1]! * y
}

protocol Weighted { var weight: Double { get set } }
struct Weight: Weighted { var weight = 1.0 }

func scaled<T: Weighted>(_ item: T, _ x: Double) -> Double {
    var item = item
    item.weight *= x
    return item.weight
}

func throughRequirement(_ x: Double, _ y: Double) -> Double { scaled(Weight(), x) * y }

struct Carrying<T: Sendable>: Error { var value: T }

func throughError(_ x: Double, _ y: Double) -> Double {
    do { throw Carrying(value: x) } catch let e as Carrying<Double> { return e.value * y } catch { return 0 }
}

func fail<T: Sendable>(_ value: T) throws(Carrying<T>) { throw Carrying(value: value) }

func throughTypedError(_ x: Double, _ y: Double) -> Double {
    do { try fail(x); return 0 } catch { return error.value * y }
}

final class Fixed {
    let value: Double
    init(_ value: Double) { self.value = value }
}

func throughWeak(_ x: Double, _ y: Double) -> Double {
    let strong = Fixed(x)
    weak var other: Fixed? = nil
    other = strong
    return other!.value * y
}

func same<each T>(_ values: repeat each T) -> (repeat each T) { (repeat each values) }

func throughPack(_ x: Double, _ y: Double) -> Double { same(x, 2).0 * y }

struct Observed: Differentiable {
    @Boxed var value: Double = 0 { didSet { copy = value } }
    var copy = 0.0
}

func throughObserver(_ x: Double, _ y: Double) -> Double {
    var observed = Observed()
    observed.value = x
    return observed.copy * y
}

dynamic func replaceable(_ x: Double) { stash = x }

func throughDynamic(_ x: Double, _ y: Double) -> Double {
    replaceable(x)
    return stash * y
}
