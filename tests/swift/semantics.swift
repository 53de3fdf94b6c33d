import _Differentiation

struct Sample: Differentiable {
  var value: Double
  @noDerivative var weight: Double
  @noDerivative var history: [Double]
}
final class Holder: Differentiable { @noDerivative var held = 0.0 }
func noDerivative(_ x: Double) -> Double {
  var sample = Sample(value: x, weight: x, history: [x])
  sample.weight += x
  sample.history.append(x)
  sample.history[0] *= x
  let holder = Holder()
  holder.held = x
  return sample.value * (sample.weight + sample.history[0] + sample.history[1] + holder.held)
}

@noDerivative func frozen(_ x: Double) -> Double { x * x }
func stopped(_ x: Double) -> Double {
  let constant = withoutDerivative(at: ([[x]] as [[Double]]?, x, 2))
  return x * constant.0![0][0] * constant.1 * frozen(x)
}

struct Held<T>: Differentiable { @noDerivative var held: T }
class Cell { var w: Double, ws: [Double]; init(_ w: Double) { self.w = w; ws = [w] } }
@inline(never) func scaled(_ cell: Cell, _ y: Double) -> Double { cell.ws[0] * y }
@inline(never) func either(_ a: Cell, _ b: Cell, _ first: Bool) -> Cell { first ? a : b }
func frozenAndNot(_ x: Double) -> Double {
  let cell = Cell(1), all = [Held(held: cell)]
  cell.w = x
  return x * all[0].held.w * cell.w
}
func frozenInCalls(_ x: Double) -> Double {
  let a = Held(held: Cell(x)).held, b = Cell(x)
  return scaled(a, x) + scaled(b, x) + either(a, b, x > 0).w + 10 * either(a, b, x < 0).w
}
func frozenArrays(_ x: Double) -> Double {
  var own = withoutDerivative(at: Cell(x)).ws
  own[0] += x
  let shared = Held(held: Cell(x))
  shared.held.ws.append(x)
  return 10 * own[0] + x * shared.held.ws[1]
}
func frozenCaptures(_ x: Double) -> Double {
  var t = x
  let boxed = Held(held: { t }), stored = [Held(held: { (y: Double) in y * x * x })]
  t *= x
  return boxed.held() * t + stored[0].held(x)
}
indirect enum Chain { case end, link(Double, Chain) }
func frozenBoxes(_ x: Double) -> Double {
  guard case .link(let y, _) = Held(held: Chain.link(x, .end)).held else { return 0 }
  return x * (y + (Held<Any>(held: x).held as! Double))
}
func frozenAndStored(_ x: Double) -> Double { x * [Held(held: Cell(x)).held][0].w }

final class Spring: Differentiable {
  var stiffness: Double, near: [Double], far: [Double]
  init(_ stiffness: Double, _ rests: [Double]) { self.stiffness = stiffness; near = rests; far = rests }
}
func classGradient(_ x: Double) -> (Double, [Double], [Double]) {
  let slope = gradient(at: Spring(x, [3])) { $0.stiffness * $0.near[0] * $0.near[0] + $0.far[0] }
  return (slope.stiffness, slope.near.base, slope.far.base)
}

func sharedArguments(_ v: [Double]) -> ([Double], [Double]) {
  let (first, second) = gradient(at: v, v) { $0[0] * $1[1] + v[0] }
  return (first.base, second.base)
}

final class Weight: Differentiable { var w: Double; init(_ w: Double) { self.w = w } }
func twoInstances(_ x: Double, _ same: Bool) -> Double {
  let a = Weight(x)
  return gradient(at: a, same ? a : Weight(x)) { $0.w * $0.w * $1.w }.0.w
}

func tangentOfNil(_ x: [Double]?) -> Bool { gradient(at: x) { $0?[0] ?? 2 } == .zero }

@propertyWrapper struct Logged { var count = 0; var wrappedValue: Double }
struct Wrapping: Differentiable { var b: Double; @Logged var a: Double = 3 }
func wrapped(_ x: Double) -> Double { gradient(at: Wrapping(b: x)) { $0.a * $0.a * $0.b }.a }

@noDerivative @_transparent func inlined(_ x: Double) -> Double { x * x }
struct Settings: Differentiable { @noDerivative static var rate = 1.0 }
func otherConstants(_ x: Double) -> Double { Settings.rate = x; return x * inlined(x) * Settings.rate }

struct Account {
  var balance: Double
  mutating func pay(_ amount: Double, count: inout Int) throws -> Bool {
    if amount > balance { throw Overdrawn() }
    balance -= amount
    count += 1
    return balance > 0
  }
}
struct Overdrawn: Error {}
func forced(_ amount: Double) -> Bool {
  var account = Account(balance: 3), count = 0
  return try! account.pay(amount, count: &count)
}

struct Renamed: Differentiable {
  var radius: Double
  struct TangentVector: Differentiable, AdditiveArithmetic { var step: Double }
  mutating func move(by offset: TangentVector) { radius += offset.step }
}
func byRenamedTangent(_ x: Double) -> Double {
  gradient(at: Renamed(radius: x)) { $0.radius * $0.radius }.step
}

func nest<T>(_ value: T, _ depth: Int) -> Int { depth == 0 ? 0 : 1 + nest([value], depth - 1) }
func endlessSpecialization(_ depth: Int) -> Int { nest(1.0, depth) }

func steepen(_ x: Double, _ order: Int) -> Double {
  order == 0 ? x * x * x : differential(at: x) { steepen($0, order - 1) }(1)
}

func convertedTuple(_ x: Double) -> Bool { ((x, 1) as Any) is (Any, Any) }
func convertedRows(_ x: Double) -> Bool { ([[x]] as Any) is [[Any]] }

func extended(_ x: Double) -> Double { Double(Float80(x) * 2) }

struct Stage: Differentiable {
  var unused = 0.0
  @noDerivative var activation: (Double) -> Double
}

// x * 3 * 3 * 3, in which the captured factors are constants.
func frozenComposed(_ x: Double) -> Double {
  let stages = (0..<3).map { _ in Stage(activation: { $0 * x }) }
  var whole: (Double) -> Double = { $0 }
  for stage in stages {
    let earlier = whole, activation = stage.activation
    whole = { activation(earlier($0)) }
  }
  return whole(x)
}
