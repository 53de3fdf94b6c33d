import _Differentiation

class Meter { var offset = 1.0; func read(_ x: Double) -> Double { x + offset } }

public func threeLevels(_ x: Double, _ y: Double) -> Double {
  class Rough: Meter { var gain = 2.0; override func read(_ x: Double) -> Double { gain * super.read(x) } }
  class Fine: Rough {
    var trim: Double
    init(trim: Double) { self.trim = trim; super.init(); offset = trim }
    override func read(_ x: Double) -> Double { super.read(x) * trim }
  }
  let meters: [Meter] = [Meter(), Rough(), Fine(trim: y)]
  return meters.reduce(0) { $0 + $1.read(x) } + ((meters[2] as? Fine)?.trim ?? 0)
}

public func genericSuperclass(_ x: Double, _ y: Double) -> Double {
  class Cell<T> { var value: T; init(_ value: T) { self.value = value }; func get() -> T { value } }
  class Squared: Cell<Double> { override func get() -> Double { value * value } }
  class Listed<U>: Cell<[U]> { var extra: U? = nil; override func get() -> [U] { value + value } }
  let cell: Cell<Double> = Squared(x), list: Cell<[Double]> = Listed([y])
  return cell.get() * list.get()[1]
}

public func inClosure(_ x: Double, _ y: Double) -> Double {
  let make = { (k: Double) -> Meter in
    final class Scaled: Meter { var k = 0.0; override func read(_ x: Double) -> Double { k * x } }
    let made = Scaled()
    made.k = k
    return made
  }
  return make(y).read(x)
}

public func sameNamesElsewhere(_ x: Double, _ y: Double) -> Double {
  class Rough { func read(_ x: Double) -> Double { x } }
  class Fine: Rough { override func read(_ x: Double) -> Double { x * x } }
  return (x > y ? Fine() : Rough()).read(x * y)
}

public func nestedInLocal(_ x: Double, _ y: Double) -> Double {
  enum Shop {
    class Tool { var edge = 1.0; func cut(_ x: Double) -> Double { edge * x } }
    class Saw: Tool { override func cut(_ x: Double) -> Double { edge * x * x } }
  }
  let tool: Shop.Tool = x > y ? Shop.Saw() : Shop.Tool()
  tool.edge = y
  return tool.cut(x)
}

public func lazyProperties(_ x: Double, _ y: Double) -> Double {
  struct Square { var side: Double; lazy var area = side * side; var scale: Double }
  class Circle { var radius = 0.0; lazy var area: Double = 3 * radius * radius }
  var square = Square(side: x, scale: y)
  let circle = Circle()
  circle.radius = y
  return square.area * square.scale + circle.area
}

public func unmatchedPayload(_ x: Double, _ y: Double) -> Double {
  enum Input { case number(Double), list([Double], scale: Double), nothing }
  var sum = 0.0
  for input in [Input.number(x), .list([y], scale: x), .nothing, .number(y)] {
    if case .number(let value) = input { sum += value * value }
  }
  return sum
}

public func localProtocols(_ x: Double, _ y: Double) -> Double {
  protocol Flat { func area() -> Double }
  protocol Solid: Flat { var height: Double { get } }
  protocol Shared: AnyObject { var weight: Double { get set } }
  struct Tile: Flat { var side: Double; func area() -> Double { side * side } }
  class Block: Solid, Shared { var height = 2.0, weight = 0.0; func area() -> Double { height * weight } }
  func volume<T: Solid>(_ solid: T) -> Double { solid.area() * solid.height }
  let block = Block(), shared: any Shared = block
  shared.weight = y
  let all: [any Flat] = [Tile(side: x), block]
  return all.reduce(volume(block)) { $0 + $1.area() * (($1 as? any Solid)?.height ?? 1) }
}

struct Workshop {
  var scale: Double
  var output: Double {
    class Base { func run(_ x: Double) -> Double { x } }
    class Derived: Base { override func run(_ x: Double) -> Double { x * x } }
    return (Derived() as Base).run(scale)
  }
}

public func inGetterAndWithDeinit(_ x: Double, _ y: Double) -> Double {
  class Logged: Meter { let log: Meter; init(_ log: Meter) { self.log = log }; deinit { log.offset *= offset } }
  class Twice: Logged { deinit { (self as Meter).offset *= 2 } }
  let log = Meter()
  do { let twice = Twice(log); twice.offset = y }
  return Workshop(scale: x).output * log.offset
}

public func observersAndStatics(_ x: Double, _ y: Double) -> Double {
  class Base { var level = 0.0; class var unit: Double { 1 }; required init() {} }
  class Watched: Base {
    var changes = 0.0 { didSet { changes += oldValue } }
    override var level: Double { didSet { changes += level } }
    override class var unit: Double { 3 }
  }
  let kind: Base.Type = x > y ? Watched.self : Base.self
  let made = kind.init()
  made.level = x
  made.level *= y
  return made.level * kind.unit + ((made as? Watched)?.changes ?? 0)
}

public func privateMembers(_ x: Double, _ y: Double) -> Double {
  @propertyWrapper struct Doubled { var wrappedValue: Double { didSet { wrappedValue *= 2 } } }
  class Account { private var sum = 0.0; fileprivate final var rate = 2.0; @Doubled var fee = 1.0
    func add(_ x: Double) -> Double { fee = x; sum += x * rate + fee; return sum } }
  class Savings: Account { private let bonus = 3.0; override func add(_ x: Double) -> Double { super.add(x * bonus) } }
  let account: Account = Savings()
  return account.add(x) * account.add(y)
}
