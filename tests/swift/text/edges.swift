// Corners of the library.

struct Golden: RandomNumberGenerator { mutating func next() -> UInt64 { 0x9E37_79B9_7F4A_7C15 } }
struct Squares: RandomAccessCollection {
  var startIndex: Int { 0 }
  var endIndex: Int { 2_000_000_000 }
  subscript(i: Int) -> Int { print("read \(i)"); return i * i }
}

print(Int8(120).advanced(by: -240))
let high: UInt64 = 1 << 63 - 1
print((high ... high + 1).map { $0 >> 63 })
for x in stride(from: Int.max, through: Int.min, by: -(Int.max / 3 * 2)) { print(x) }
print((Int.min ... Int.max).reversed().first!, (Int.min ..< Int.max).last!)
print(Array(stride(from: Float(4096), through: 4096.001, by: 0.0001)).count)

var generator = Golden()
print(Squares().count, Squares().last!, (0 ..< 1 << 50).randomElement(using: &generator)!)

func lazily() {
  var least = 0, calls = 0
  let kept = [1, 2, 3, 4].lazy.filter { calls += 1; return $0 > least }.reversed()
  least = 2
  print(kept.first!, calls)
  for x in kept { print(x, calls) }
}
lazily()

let mixed = [2, Double.nan, 3, 1, 0], twin = mixed
print(mixed.sorted(), mixed == twin)
print(Double(bitPattern: 0x7FF0_0000_0000_0005).debugDescription)

let composed = "na\u{EF}ve", decomposed = "nai\u{308}ve"
print(composed == decomposed, [composed: 1][decomposed] ?? 0, decomposed.hasPrefix("nai"))
print(decomposed.count, ["\u{7}\u{308}"])

let nothing: Any = [Int]()
print(nothing is [String])
