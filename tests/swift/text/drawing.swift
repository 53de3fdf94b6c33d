struct Generator: RandomNumberGenerator {
  var state: UInt64
  mutating func next() -> UInt64 {
    state = state &* 6364136223846793005 &+ 1442695040888963407
    return state ^ (state >> 29)
  }
}

struct TooSmall: Error { let value: Int }

func halved(_ n: Int) throws -> [Int] {
  if n < 2 { throw TooSmall(value: n) }
  return [n / 2]
}

func draw() {
  var g = Generator(state: 7)
  for _ in 0..<3 {
    print(Double.random(in: -1..<1, using: &g), Double.random(in: 0...5, using: &g), Bool.random(using: &g))
    print(Float.random(in: 0..<1, using: &g), Float.random(in: 1...2, using: &g), g.next(upperBound: UInt32(9)))
    print(Int.random(in: -5...5, using: &g), Int8.random(in: -100..<100, using: &g), UInt64.random(in: 0...UInt64.max, using: &g))
    print(Int.random(in: -5_000_000_000_000_000_000..<5_000_000_000_000_000_000, using: &g), g.next() as UInt8)
  }
  var cards = [1, 2, 3, 4, 5]
  cards.shuffle(using: &g)
  print(cards, (0..<4).shuffled(using: &g), cards.randomElement(using: &g)!)
}

func unfold() {
  for n in [8, 1] {
    let result = Result { try halved(n) }.map { $0 + [0] }
    do { print(try result.get()) } catch { print((error as! TooSmall).value) }
  }
  print(Array(sequence(first: 1.0) { $0 < 8 ? $0 * 2 : nil }))
  for n in sequence(state: (0, 1), next: { (s: inout (Int, Int)) -> Int? in s = (s.1, s.0 + s.1); return s.0 }) {
    if n > 5 { break }
    print(n)
  }
}

draw()
unfold()
