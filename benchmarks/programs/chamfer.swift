// How far two clouds of points are from each other: each point counts its nearest in the other.
extension Array {
  func chunks(of size: Int) -> [[Element]] {
    (0..<count / size).map { Array(self[$0 * size..<($0 + 1) * size]) }
  }
}

func apart(_ p: [Double], _ q: [Double]) -> Double {
  zip(p, q).map(-).map { $0 * $0 }.reduce(0, +)
}

func gap(from cloud: [[Double]], to other: [[Double]]) -> Double {
  cloud.map { p in other.map { apart(p, $0) }.min()! }.reduce(0, +)
}

public func kernel(_ a: [Double], _ b: [Double], _ dimension: Int) -> Double {
  let first = a.chunks(of: dimension), second = b.chunks(of: dimension)
  return gap(from: first, to: second) + gap(from: second, to: first)
}
