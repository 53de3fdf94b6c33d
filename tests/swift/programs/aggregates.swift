enum Shape {
  case point, circle(radius: Double), box(Double, Double), path([Double])
  var size: Double {
    switch self {
    case .point: return 0
    case .circle(let radius) where radius > 1: return radius * radius
    case .circle(let radius): return radius
    case let .box(w, h): return w * h
    case .path(let steps): return steps[0] * steps[steps.count - 1]
    }
  }
}
public func payloads(_ x: Double, _ y: Double) -> Double {
  var total = 0.0
  for shape in [Shape.point, .circle(radius: x), .box(x, y), .path([y, 2, x * y])] { total += shape.size }
  return total
}

indirect enum Tree<Value> { case leaf(Value), node(Tree, Tree) }
func fold<V>(_ tree: Tree<V>, _ join: (V, V) -> V) -> V {
  switch tree {
  case .leaf(let value): return value
  case .node(let left, let right): return join(fold(left, join), fold(right, join))
  }
}
public func trees(_ x: Double, _ y: Double) -> Double {
  var tree = Tree.leaf(x)
  for i in 1...3 { tree = .node(tree, .node(.leaf(y / Double(i)), tree)) }
  return fold(tree) { $0 * 0.5 + $1 * x }
}

enum Reading: Equatable { case level(Double), missing }
public func derivedEquality(_ x: Double, _ y: Double) -> Double {
  struct Local { var reading: Reading }
  let local = Local(reading: x > 1 ? .level(x) : .missing)
  return local.reading == .missing ? x * y : local.reading == .level(x) ? x / y : 0
}

enum Axis: Int { case x, y }
struct Grid {
  var cells: [[Double]]
  var writes = 0 { didSet { cells[0][0] *= 1.5 } }
  subscript(i: Int, j: Int) -> Double {
    get { cells[i][j] }
    set { cells[i][j] = newValue; writes += 1 }
  }
  var last: Double {
    _read { yield cells[1][1] }
    _modify { defer { writes += 1 }; yield &cells[1][1] }
  }
}
public func accessors(_ x: Double, _ y: Double) -> Double {
  var grid = Grid(cells: [[x, y], [y, x]])
  let before = grid
  grid[0, 1] *= x
  grid.last += y * grid[0, 0]
  return grid.last * grid[0, 1] + before.last + Double(Axis.y.rawValue)
}

@propertyWrapper struct Clamped {
  var value: Double
  init(wrappedValue: Double) { value = min(wrappedValue, 2) }
  var wrappedValue: Double { get { value } set { value = min(newValue, 2) } }
}
struct Valve {
  @Clamped var opening: Double
  lazy var flow: Double = opening * opening
  init?(opening: Double) { if opening < 0 { return nil }; self.opening = opening }
}
public func wrappers(_ x: Double, _ y: Double) -> Double {
  guard var valve = Valve(opening: x), Valve(opening: -y)?.opening == nil else { return 0 }
  valve.opening *= y
  return valve.flow + valve.opening
}

struct Point { var x: Double; var y: Double; var sum: Double { get { x + y } set { x = newValue - y } } }
public func keyPaths(_ x: Double, _ y: Double) -> Double {
  var point = Point(x: x, y: y)
  for path in [\Point.x, \Point.y, \Point.sum] { point[keyPath: path] *= x }
  point[keyPath: \.y] = point[keyPath: \.sum] * y
  return point.x * point.y
}

struct Node { var weight: Double; var children: [Node] }
func mass(_ node: Node) -> Double {
  var total = node.weight
  for child in node.children { total += node.weight * mass(child) }
  return total
}
public func recursiveStructs(_ x: Double, _ y: Double) -> Double {
  var root = Node(weight: x, children: [Node(weight: y, children: [])])
  root.children.append(root)
  root.children[1].children[0].weight *= x
  var maybe: Node? = root
  maybe?.weight += y
  return mass(root) + mass(maybe!)
}

let gravity = 9.81
let table = [1.0, gravity, 3.0]
nonisolated(unsafe) var log: [Double] = []
enum Settings { nonisolated(unsafe) static var gain = 2.0 }
public func globals(_ x: Double, _ y: Double) -> Double {
  log = []
  Settings.gain = x
  for entry in table { log.append(entry * y * Settings.gain); Settings.gain += y }
  return log[2] / gravity + log[0]
}
