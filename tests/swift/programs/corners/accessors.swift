import _Differentiation

struct Tanks {
  var small: [Double], large: [Double], reads = 0.0
  subscript(i: Int) -> Double {
    _read { if i < small.count { yield small[i] } else { yield large[i - small.count] } }
    _modify {
      if i < small.count {
        yield &small[i]
        reads += small[i]
      } else {
        var copy = large[i - small.count] * 2
        defer { large[i - small.count] = copy / 2 }
        yield &copy
      }
    }
  }
  var fuller: [Double] {
    _read { if small[0] > large[0] { yield small } else { yield large + [1] } }
    _modify { if small[0] > large[0] { yield &small } else { yield &large } }
  }
}

public func yieldsOnTwoSides(_ x: Double, _ y: Double) -> Double {
  var tanks = Tanks(small: [x, y], large: [y, x * y])
  for i in 0..<4 { tanks[i] = tanks[i] * x; tanks[3 - i] += y }
  tanks.fuller.append(x)
  tanks.fuller[1] *= y
  return tanks.fuller.reduce(tanks.reads, +) * tanks[3]
}

struct Pair: Differentiable {
  var left: Double, right: Double
  var larger: Double {
    _read { if left > right { yield left } else { yield right } }
    _modify { if left > right { yield &left; left += right } else { yield &right } }
  }
}
struct Quad: Differentiable {
  var top: Pair, bottom: Pair
  subscript(i: Int) -> Pair {
    get { i == 0 ? top : bottom }
    _modify {
      switch i {
      case 0: yield &top
      case 1: yield &bottom
      default:
        var spare = top
        yield &spare
      }
    }
  }
  var best: Double {
    get { top.larger }
    _modify { if top.left > bottom.left { yield &top.larger } else { yield &bottom.larger } }
  }
}
func squared(_ x: inout Double) -> Double { x *= x; return x + 1 }

public func nestedCoroutines(_ x: Double, _ y: Double) -> Double {
  var quad = Quad(top: Pair(left: x, right: y), bottom: Pair(left: y, right: x * x))
  for i in 0..<3 { quad[i].larger *= y }
  quad.best += x
  quad.best = quad.best * y
  let returned = squared(&quad.best)
  return quad.top.larger * quad.bottom.larger + returned
}

struct TooLarge: Error {}
func double(_ x: inout Double) throws { x *= 2; if x > 2 { throw TooLarge() } }

public func abortedLoan(_ x: Double, _ y: Double) -> Double {
  var tanks = Tanks(small: [x, y], large: [y, x * y])
  for i in 0..<4 { try? double(&tanks[i]) }
  return tanks[0] * tanks[2] + tanks[3] + tanks.reads
}

protocol Leveled { var level: Double { get set } }
class Lock: Leveled {
  var upper = 1.0, lower = 2.0
  var level: Double {
    get { max(upper, lower) }
    _modify { if upper > lower { yield &upper } else { yield &lower } }
  }
}
func blend(_ x: inout Double, _ other: Lock) { x *= other.upper + other.lower }
func raise<T: Leveled>(_ t: inout T, _ x: Double) { t.level *= x }

public func throughClassesAndProtocols(_ x: Double, _ y: Double) -> Double {
  var lock = Lock()
  let other = Lock()
  other.upper = y
  blend(&lock.level, other)
  raise(&lock, x)
  var any: any Leveled = lock
  any.level += y
  return lock.level
}

struct Ragged {
  var rows: [[Double]]
  subscript(flat i: Int) -> Double {
    get { 0 }
    _modify {
      var rest = i
      for row in rows.indices {
        if rest < rows[row].count { yield &rows[row][rest]; return }
        rest -= rows[row].count
      }
      rows.append([1])
      yield &rows[rows.count - 1][0]
    }
  }
}

public func yieldInsideALoop(_ x: Double, _ y: Double) -> Double {
  var ragged = Ragged(rows: [[x], [y, x]])
  for i in 0..<4 { ragged[flat: i] *= x + Double(i) * y }
  return ragged.rows.reduce(0) { $0 + $1.reduce(1, *) }
}
