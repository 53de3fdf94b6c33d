private enum S { case a(Double), b5 }
fileprivate func second2(_ s: S) -> Double { if case .a(let v) = s { Double(v) } else { 0 } }
public func second(_ x: Double) -> Double { second2(.a(Double(x) / 3)) }