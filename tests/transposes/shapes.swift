// Linear functions of values whose zero need not have their shape. Each result is a transpose.

import Builtin
import _Differentiation

typealias List = [Double].TangentVector

struct Gained: Differentiable, AdditiveArithmetic {
  typealias TangentVector = Gained
  var level: Double
  @noDerivative var gain: Double

  static var zero: Gained { Gained(level: 0, gain: 0) }
  static func + (a: Gained, b: Gained) -> Gained { Gained(level: a.level + b.level, gain: a.gain) }
  static func - (a: Gained, b: Gained) -> Gained { Gained(level: a.level - b.level, gain: a.gain) }
}

func toList(_ f: @differentiable(_linear) (Double) -> List, _ v: List) -> Double {
  Builtin.applyTranspose_arity1(f, v)
}
func ofLists(_ f: @differentiable(_linear) (List, List) -> List, _ v: List) -> (List, List) {
  Builtin.applyTranspose_arity2(f, v)
}
func ofList(_ f: @differentiable(_linear) (List) -> Double) -> List {
  Builtin.applyTranspose_arity1(f, 1)
}
func ofGained(_ f: @differentiable(_linear) (Gained) -> Double) -> Gained {
  Builtin.applyTranspose_arity1(f, 1)
}

public func spread(_ v: [Double]) -> [Double] { [toList({ List([$0, 0, -2 * $0]) }, List(v))] }

public func exchanged(_ v: [Double]) -> [Double] {
  let (a, b) = ofLists({ _, b in b }, List(v))
  return a.base + [0] + b.base
}

public func first(_ v: [Double]) -> [Double] { ofList { $0.base[0] }.base }

public func total(_ v: [Double]) -> [Double] {
  ofList { list in
    var sum = 0.0
    for i in 0..<list.base.count { sum += list.base[i] }
    return sum
  }.base
}

public func joined(_ v: [Double]) -> [Double] { ofLists({ List($0.base + $1.base) }, List(v)).0.base }

public func gained(_ v: [Double]) -> [Double] { [ofGained { $0.gain * $0.level }.level] }
