// A hanging chain of beads on springs. Each step makes a new array of beads.
struct Bead { var x: Double, y: Double, vx: Double, vy: Double }

func pull(on a: Bead, from b: Bead) -> (x: Double, y: Double) {
  let dx = b.x - a.x, dy = b.y - a.y
  let stretch = 1 - 1 / (dx * dx + dy * dy).squareRoot()
  return (stretch * dx, stretch * dy)
}

public func kernel(_ heights: [Double], _ steps: Int) -> Double {
  let dt = 4 / Double(steps)
  var beads = heights.enumerated().map { Bead(x: 1.2 * Double($0), y: $1, vx: 0, vy: 0) }
  for _ in 0..<steps {
    let pulls = zip(beads, beads.dropFirst()).map(pull)
    beads = beads.enumerated().map { i, bead in
      guard i > 0 && i < pulls.count else { return bead }
      let vx = bead.vx + dt * (pulls[i].x - pulls[i - 1].x)
      let vy = bead.vy + dt * (pulls[i].y - pulls[i - 1].y - 0.1)
      return Bead(x: bead.x + dt * vx, y: bead.y + dt * vy, vx: vx, vy: vy)
    }
  }
  return beads.map { $0.y * $0.y }.reduce(0, +)
}
