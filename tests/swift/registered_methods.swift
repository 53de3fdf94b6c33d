import _Differentiation

// Each registered derivative is the true one, so that closed forms can check them.
struct Tank: Differentiable {
  var level: Double

  mutating func advance(keep: Double, inflow: Double) { level = level * keep + inflow * inflow }
  @derivative(of: advance)
  mutating func advanceBack(keep: Double, inflow: Double)
    -> (value: Void, pullback: (inout TangentVector) -> (Double, Double))
  {
    let before = level
    advance(keep: keep, inflow: inflow)
    return ((), { t in
      let g = t.level
      t.level = g * keep
      return (g * before, 2 * g * inflow)
    })
  }

  mutating func pour(keep: Double, inflow: Double) { level = level * keep + inflow * inflow }
  @derivative(of: pour)
  mutating func pourForth(keep: Double, inflow: Double)
    -> (value: Void, differential: (inout TangentVector, Double, Double) -> Void)
  {
    let before = level
    pour(keep: keep, inflow: inflow)
    return ((), { t, k, i in t.level = t.level * keep + before * k + 2 * inflow * i })
  }

  mutating func mixed(_ keep: Double, _ inflow: Float) { level = level * keep + Double(inflow * inflow) }
  @derivative(of: mixed)
  mutating func mixedBack(_ keep: Double, _ inflow: Float)
    -> (value: Void, pullback: (inout TangentVector) -> (Double, Float))
  {
    let before = level
    mixed(keep, inflow)
    return ((), { t in
      let g = t.level
      t.level = g * keep
      return (g * before, 2 * Float(g) * inflow)
    })
  }

  mutating func some(_ keep: Double, _ unused: Double, _ inflow: Double) {
    level = level * keep + inflow * inflow
  }
  @derivative(of: some, wrt: (self, keep, inflow))
  mutating func someBack(_ keep: Double, _ unused: Double, _ inflow: Double)
    -> (value: Void, pullback: (inout TangentVector) -> (Double, Double))
  {
    let before = level
    some(keep, unused, inflow)
    return ((), { t in
      let g = t.level
      t.level = g * keep
      return (g * before, 2 * g * inflow)
    })
  }

  func scale(_ keep: inout Double, _ inflow: Double) { keep = level * keep + inflow * inflow }
  @derivative(of: scale)
  func scaleBack(_ keep: inout Double, _ inflow: Double)
    -> (value: Void, pullback: (inout Double) -> (TangentVector, Double))
  {
    let before = keep
    scale(&keep, inflow)
    return ((), { t in
      let g = t
      t = g * level
      return (TangentVector(level: g * before), 2 * g * inflow)
    })
  }

  subscript(keep: Double, inflow: Double) -> Double { level * keep + inflow * inflow }
  @derivative(of: subscript)
  func subscriptBack(keep: Double, inflow: Double)
    -> (value: Double, pullback: (Double) -> (TangentVector, Double, Double))
  {
    (self[keep, inflow], { g in (TangentVector(level: g * keep), g * level, 2 * g * inflow) })
  }

  subscript(keep keep: Double) -> Double {
    get { level }
    set { level = level * keep + newValue * newValue }
  }
  @derivative(of: subscript(keep:).set)
  mutating func setBack(_ newValue: Double, keep: Double)
    -> (value: Void, pullback: (inout TangentVector) -> (Double, Double))
  {
    let before = level
    self[keep: keep] = newValue
    return ((), { t in
      let g = t.level
      t.level = g * keep
      return (2 * g * newValue, g * before)
    })
  }

  init(level: Double) { self.level = level }
  init(_ start: Double, _ keep: Double, _ inflow: Double) { level = start * keep + inflow * inflow }
  @derivative(of: init(_:_:_:))
  static func initBack(_ start: Double, _ keep: Double, _ inflow: Double)
    -> (value: Tank, pullback: (TangentVector) -> (Double, Double, Double))
  {
    (Tank(start, keep, inflow), { t in (t.level * keep, t.level * start, 2 * t.level * inflow) })
  }
}

extension Double {
  func back(_ keep: Double, _ inflow: Double) -> Double { self * keep + inflow * inflow }
  @derivative(of: back)
  func backSlopes(_ keep: Double, _ inflow: Double)
    -> (value: Double, pullback: (Double) -> (Double, Double, Double))
  {
    (back(keep, inflow), { g in (g * keep, g * self, 2 * g * inflow) })
  }

  func forth(_ keep: Double, _ inflow: Double) -> Double { self * keep + inflow * inflow }
  @derivative(of: forth)
  func forthSlopes(_ keep: Double, _ inflow: Double)
    -> (value: Double, differential: (Double, Double, Double) -> Double)
  {
    (forth(keep, inflow), { s, k, i in s * keep + k * self + 2 * i * inflow })
  }
}

extension FloatingPoint where Self: Differentiable, TangentVector == Self {
  mutating func step(_ keep: Self, _ inflow: Self) { self = self * keep + inflow * inflow }
  @derivative(of: step)
  mutating func stepBack(_ keep: Self, _ inflow: Self)
    -> (value: Void, pullback: (inout Self) -> (Self, Self))
  {
    let before = self
    step(keep, inflow)
    return ((), { t in
      let g = t
      t = g * keep
      return (g * before, (g + g) * inflow)
    })
  }
}

protocol Real: Differentiable where TangentVector == Self {
  init(real: Double)
  var real: Double { get }
}
extension Double: Real {
  init(real: Double) { self = real }
  var real: Double { self }
}
extension Real {
  func indirect(_ keep: Double, _ inflow: Self) -> Double { real * keep + inflow.real * inflow.real }
  @derivative(of: indirect)
  func indirectBack(_ keep: Double, _ inflow: Self)
    -> (value: Double, pullback: (Double) -> (Self, Double, Self))
  {
    (indirect(keep, inflow), { g in (Self(real: g * keep), g * real, Self(real: 2 * g * inflow.real)) })
  }
}
extension Double {
  func direct<T: Real>(_ keep: T, _ inflow: Double) -> Double { self * keep.real + inflow * inflow }
  @derivative(of: direct)
  func directBack<T: Real>(_ keep: T, _ inflow: Double)
    -> (value: Double, pullback: (Double) -> (Double, T, Double))
  {
    (direct(keep, inflow), { g in (g * keep.real, T(real: g * self), 2 * g * inflow) })
  }
}

func advance(_ s: Double, _ k: Double, _ i: Double) -> Double {
  var tank = Tank(level: s)
  tank.advance(keep: k, inflow: i)
  return tank.level
}
func pour(_ s: Double, _ k: Double, _ i: Double) -> Double {
  var tank = Tank(level: s)
  tank.pour(keep: k, inflow: i)
  return tank.level
}
func mixed(_ s: Double, _ k: Double, _ i: Double) -> Double {
  var tank = Tank(level: s)
  tank.mixed(k, Float(i))
  return tank.level
}
func subset(_ s: Double, _ k: Double, _ i: Double) -> Double {
  var tank = Tank(level: s)
  tank.some(k, 7, i)
  return tank.level
}
func scale(_ s: Double, _ k: Double, _ i: Double) -> Double {
  var result = k
  Tank(level: s).scale(&result, i)
  return result
}
func getter(_ s: Double, _ k: Double, _ i: Double) -> Double { Tank(level: s)[k, i] }
func setter(_ s: Double, _ k: Double, _ i: Double) -> Double {
  var tank = Tank(level: s)
  tank[keep: k] = i
  return tank.level
}
func initializer(_ s: Double, _ k: Double, _ i: Double) -> Double { Tank(s, k, i).level }
func back(_ s: Double, _ k: Double, _ i: Double) -> Double { s.back(k, i) }
func forth(_ s: Double, _ k: Double, _ i: Double) -> Double { s.forth(k, i) }
func generic(_ s: Double, _ k: Double, _ i: Double) -> Double {
  var result = s
  result.step(k, i)
  return result
}
func indirect(_ s: Double, _ k: Double, _ i: Double) -> Double { s.indirect(k, i) }
func direct(_ s: Double, _ k: Double, _ i: Double) -> Double { s.direct(k, i) }
