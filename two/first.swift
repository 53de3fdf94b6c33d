enum Outer {}
protocol Gain { func gain() -> Double }
func use<T: Gain>(_ source: T) -> Double { source.gain() }
private enum S { case a(Float), b2 }
fileprivate func first2(_ s: S) -> Double { if case .a(let v) = s { Double(v) } else { 0 } }
public func first(_ x: Double) -> Double { first2(.a(Float(x) / 3)) }