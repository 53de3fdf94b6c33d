// The total weight of all tours through some towns, where a tour weighs the product of its roads.
func weight(from town: Int, through rest: [Int], roads: [Double], towns: Int) -> Double {
  if rest.isEmpty { return 1 + roads[town * towns] }
  return rest.reduce(0) { total, next in
    let onward = weight(from: next, through: rest.filter { $0 != next }, roads: roads, towns: towns)
    return total + (1 + roads[town * towns + next]) * onward
  }
}

public func kernel(_ roads: [Double], _ towns: Int) -> Double {
  weight(from: 0, through: Array(1..<towns), roads: roads, towns: towns)
}
