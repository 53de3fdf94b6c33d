import Foundation

func integers(_ start: Int, _ far: Int) {
  var i = start
  i &+= 1; i <<= 2; i >>= 1; i |= 1; i ^= 2; i &= 255; i &*= 3; i &-= 1; i.negate()
  print(i, i << 2, i >> far, i << far, i << -start, i &<< far, i &>> 1, UInt64(7) >> 1, UInt8(200) >> far)
  print(i.magnitude, i.signum(), i.isMultiple(of: 3), i.isMultiple(of: 0), Int.min.isMultiple(of: -1))
  print(i.quotientAndRemainder(dividingBy: 4).remainder, UInt8(truncatingIfNeeded: i), UInt(bitPattern: i))
  print(UInt8(clamping: i), Int8(clamping: far * 9), Int(exactly: 2.5) ?? -1, UInt8(exactly: far) ?? 0)
  print(start.nonzeroBitCount, far.trailingZeroBitCount, UInt8(start).leadingZeroBitCount, Int16.bitWidth)
  print(UInt8(3) < i, i < UInt.max, UInt8(start) == start, UInt8(9).advanced(by: -start), UInt(9).distance(to: 2))
  print(i.addingReportingOverflow(.min).overflow, UInt8(start).subtractingReportingOverflow(6).overflow)
  print(Int8(-64).multipliedReportingOverflow(by: 2).overflow, Int8(64).multipliedReportingOverflow(by: 2).overflow)
}

func floats(_ start: Double, _ rule: FloatingPointRoundingRule) {
  var x = start
  print(x.rounded(.up), x.rounded(.down), x.rounded(.towardZero), x.rounded(.toNearestOrEven), x.rounded(rule))
  print(x.truncatingRemainder(dividingBy: 2), x.remainder(dividingBy: 3), fmod(x, .infinity), fmod(-4, -x / 1.25))
  print(Double.minimum(x, 1), Double.maximum(x, .nan), fmax(x, 1), fdim(1, x), x.sign == .minus)
  print(min(x, 1, -4), max(x, 1, 2, 3), Double(signOf: x, magnitudeOf: 3), x.isNormal, x.nextUp, x.ulp)
  print(modf(x), modf(-3.0))
  print(hypot(x, 1e300), hypot(0.0, 0.0), erfc(-x * 4), tgamma(5.0), scalbn(x, 3), Float(exactly: 0.1) ?? 7, M_PI)
  x.round(); x.round(.down); x.addProduct(2, 6); x.formSquareRoot(); x.formTruncatingRemainder(dividingBy: 2)
  print(x)
}

struct Dual: SignedNumeric, Comparable {
  var value: Int
  init(integerLiteral value: Int) { self.value = value }
  init?<T: BinaryInteger>(exactly source: T) { value = Int(source) }
  var magnitude: Int { abs(value) }
  static func + (a: Dual, b: Dual) -> Dual { Dual(integerLiteral: a.value + b.value) }
  static func - (a: Dual, b: Dual) -> Dual { Dual(integerLiteral: a.value - b.value) }
  static func * (a: Dual, b: Dual) -> Dual { Dual(integerLiteral: a.value * b.value) }
  static func *= (a: inout Dual, b: Dual) { a = a * b }
  static func < (a: Dual, b: Dual) -> Bool { a.value < b.value }
}

func polynomial<T: SignedNumeric & Comparable>(_ x: T) -> T { abs(-x * x + 2) + T.zero }

func smooth<T: BinaryFloatingPoint>(_ x: T) -> T {
  (x * 0.5 + T(3) / T.pi).squareRoot().rounded(.up) + T.maximum(x, 1) + T(Double(x)) + T(Int(x))
}

struct Day: Strideable {
  var n: Int
  func distance(to other: Day) -> Int { other.n - n }
  func advanced(by days: Int) -> Day { Day(n: n + days) }
}

func parts(_ x: Double) {
  print(x.exponent, x.significand, frexp(x), Double(sign: .minus, exponent: 3, significand: x), x.isLess(than: 1))
}

parts(-40); parts(0); parts(1e-310)
print(Double(exactly: 1 << 53 + 1) ?? -1, Float(exactly: 7) ?? -1, numericCast(7) as Int8, Double(sqrt(CGFloat(2)) * 2.5 + .pi))
print(Day(n: 1) < Day(n: 2), Day(n: 1) == Day(n: 2), (0..<9).clamped(to: 2..<4), (0..<1).overlaps(1...2), (0...1.0).overlaps(1...2))
integers(5, 70)
floats(-2.5, .awayFromZero)
print(polynomial(3), polynomial(1.5), polynomial(Dual(3)).value, smooth(2.5), smooth(Float(7)))
