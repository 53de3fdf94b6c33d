// A population that spreads and grows along a ring, by Heun's method on whole fields.
struct Field {
  var cells: [Double]

  static func + (a: Field, b: Field) -> Field { Field(cells: zip(a.cells, b.cells).map(+)) }
  static func * (a: Field, b: Field) -> Field { Field(cells: zip(a.cells, b.cells).map(*)) }
  static func * (s: Double, a: Field) -> Field { Field(cells: a.cells.map { s * $0 }) }

  var curvature: Field {
    let n = cells.count
    return Field(cells: (0..<n).map { cells[($0 + n - 1) % n] - 2 * cells[$0] + cells[($0 + 1) % n] })
  }
}

public func kernel(_ growth: [Double], _ steps: Int) -> Double {
  let rate = Field(cells: growth), dt = 2 / Double(steps)
  func change(_ u: Field) -> Field { u.curvature + rate * u * Field(cells: u.cells.map { 1 - $0 }) }
  var u = Field(cells: growth.indices.map { $0 % 7 == 0 ? 0.6 : 0.1 })
  for _ in 0..<steps {
    let first = change(u)
    u = u + (dt / 2) * (first + change(u + dt * first))
  }
  return (u * u).cells.reduce(0, +)
}
