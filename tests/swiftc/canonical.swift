import _Differentiation

struct Spring: Differentiable {
  var stiffness: Double
  var rest: SIMD2<Double>
}

@differentiable(reverse)
func energy(_ spring: Spring, _ stretches: [Double]) -> Double {
  let stretch = stretches[0] > 0 ? stretches[0] : stretches[1]
  return spring.stiffness * stretch * stretch + spring.rest.sum()
}

@inline(never)
func halvings(_ start: Double) -> Int {
  var (x, steps) = (start, 0)
  while x > 1 {
    x /= 2
    steps += 1
  }
  return steps
}

@inline(never)
func tally(_ words: [String]) -> [String: Int] {
  var counts: [String: Int] = [:]
  for word in words { counts[word, default: 0] += word.utf8.count }
  return counts
}

let slope = gradient(at: Spring(stiffness: 3, rest: [1, 2]), [-1, 2], of: energy)
print(slope.0.stiffness, slope.1.base[1])
var letters = 0
for (_, count) in tally(["to", "be", "or", "not", "to"]) { letters += count }
print(letters, halvings(Double(letters)))
