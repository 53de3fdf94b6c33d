// printing.txt is what this prints when swiftc compiles it.
import _Differentiation
import Foundation
struct Point: Differentiable { var x: Double; var y: Float }
struct Empty {}
struct Box<T> { var value: T; let label: String }
struct Outer { struct Inner { var n: [Int?] }; var inner: Inner; var shape: Shape }
enum Shape { case dot, circle(radius: Double), pair(Int, String), scaled(Double), named(a: Int, b: Bool) }
indirect enum Tree { case leaf, node(Tree, Int, Tree) }
enum Planet: String, CaseIterable { case earth, mars = "Mars" }
enum Failure: Error { case negative(Double) }
struct Money: CustomStringConvertible { var cents: Int; var description: String { "\(cents) ¢" } }
struct Secret: CustomDebugStringConvertible { var debugDescription: String { "<hidden>" } }
class Base {}
class Derived: Base {}
class Named: Base, CustomStringConvertible { var description: String { "named" } }
func show<T>(_ x: T) { print("<\(x)>") }
func risky(_ x: Double) throws -> Double { if x < 0 { throw Failure.negative(x) }; return x }

func scalars() {
    print(1, -2.5, Float(0.1), true, UInt8(200), "é", 1e100, UInt64.max, separator: "|", terminator: "!\n")
    print()
}
scalars()

func containers() {
    print([1.0, 2], [[1], []], ["a\"b\n", "it's"], (1, "x"), (a: 1.5, b: [true]), [Int]())
    let o: Double? = 2
    print(o as Any, String?.none as Any, [o, nil])
}
containers()

func structs() {
    print(Point(x: 1, y: 2), Empty(), [Point(x: 0, y: 0)], Box(value: [1.5], label: "b"), [Box(value: (1, 2), label: "")], Outer.Inner(n: [1, nil]), Outer(inner: .init(n: []), shape: .dot))
}
structs()

func enums() {
    print(Shape.dot, Shape.circle(radius: 2), Shape.pair(1, "s"), Shape.scaled(3), Shape.named(a: 1, b: false), [Shape.dot, .scaled(1)])
}
enums()

func indirectEnums() {
    print(Tree.node(.leaf, 1, .node(.leaf, 2, .leaf)))
}
indirectEnums()

func rawValues() {
    print(Planet.allCases, Planet.mars.rawValue, Planet(rawValue: "Mars") as Any, Planet(rawValue: "x") as Any)
}
rawValues()

func customDescriptions() {
    print(Money(cents: 3), [Money(cents: 4)], Secret(), [Derived(), Base(), Named()] as [Base])
    show(Money(cents: 1))
    show(3)
    show("s")
    show([1: 2].count)
}
customDescriptions()

func errors() {
    do { _ = try risky(-1) } catch { print(error, "\(error)") }
}
errors()

func tangents() {
    print(gradient(at: Point(x: 1, y: 2)) { $0.x * $0.x }, gradient(at: [[1.0], [2.0]]) { $0[0][0] * $0[1][0] }, [gradient(at: Point(x: 1, y: 2)) { $0.x }])
}
tangents()

func editing() {
    var s = "ab"
    s += "cd"
    s.append("e")
    let t = s
    s += s
    s = s + "!" + t
    print(s, t, s.count, s.isEmpty, s == t, s < t, s != t, s >= t, s.hasPrefix("abc"), s.hasSuffix("x"), String(repeating: "-=", count: 3), s.uppercased())
}
editing()

func conversions() {
    print(["a", "b"].joined(separator: ", "), [1, 2].map { String($0) }.joined(), String(2.5), String(describing: [1]), 3.description, 1.5.description, [1.0].description, String(reflecting: "q"), String(true))
}
conversions()

func characters() {
    var n = 0
    for ch in "αβ—c" { if ch == "β" { n += 10 }; n += 1; print(ch, terminator: " ") }
    print(n)
    switch "b" { case "a": print(1); case "b": print(2); default: print(3) }
    var r = ""
    let ramp: [Character] = ["#", "."]
    r.append(ramp[1])
    r += String(ramp[0])
    print(r, ramp)
}
characters()

func rangesAndTypes() {
    print(1..<3, [1...2], [1, 2, 3][1...], [[1, 2, 3][..<1]])
    debugPrint("a", 1, Shape.dot, Point(x: 1, y: 1))
    print(Double.self, type(of: [1.0]), [Point.self] as [Any])
}
rangesAndTypes()

func checksAndPadding() {
    precondition(1 < 2)
    precondition(true, "x \(1)")
    assert(2 > 1, "m")
    assert(true)
    if Double.pi < 3 { fatalError() }
    if Double.pi < 2 { preconditionFailure("p") }
    print("ab".padding(toLength: 4, withPad: " ", startingAt: 0) + "|", "abcdef".padding(toLength: 2, withPad: " ", startingAt: 0))
}
checksAndPadding()

func formats() {
    print(String(format: "%.3f|%8.2e|%5d|%-4d|%03ld|%g%%|%x|%@|%+.1f", 3.14159, 12345.678, 42, 7, 5, Float(0.5), 255, "s", 2.0))
}
formats()

func vectorArithmetic() {
    var v = SIMD3<Double>(1, 2, 3)
    let w = SIMD3(x: 0.5, y: 4.0, z: -1.0)
    v.x += 1
    v[2] = 5
    v[1] *= 2
    v.y = v.y + 1
    v += w
    v *= 2
    v /= w
    v -= 1
    print(v, -v, 2 * v - w / 2, 1 / w, v.sum(), v.max(), v.min(), v == w, v != w, SIMD3<Double>.zero, SIMD2<Float>.one, [w])
    for i in v.indices { print(v[i]) }
}
vectorArithmetic()

func vectorFunctions() {
    let a: SIMD4<Float> = [1, -2, 3.5, 4]
    let b = SIMD4<Float>(repeating: 2)
    print(pointwiseMin(a, b), pointwiseMax(a, b), b.squareRoot(), a.rounded(.down), a.addingProduct(a, b), a.addingProduct(2, b), a.clamped(lowerBound: .zero, upperBound: b), SIMD4<Double>(a), a.scalarCount, SIMD4(SIMD3<Float>(1, 2, 3), 4), SIMD2<Double>([1, 2]), SIMD8<Double>(repeating: 1).sum(), SIMD3<Double>())
}
vectorFunctions()

func masks() {
    let a: SIMD4<Double> = [1, -2, 3.5, 4]
    let m = a .< 2
    print(any(m), all(m), all(m .| .!m), m[1], a.replacing(with: 0, where: m), a.replacing(with: -a, where: a .> a * 2))
}
masks()

func integerVectors() {
    let i = SIMD2<Int>(7, -3)
    print(i &+ i &* 2, i / 2, i % 2, i.wrappedSum(), SIMD2<Double>(i), i.max())
}
integerVectors()

func vectorGradient() {
    print(gradient(at: SIMD3<Double>(1, 2, 3)) { v in (v * v).sum().squareRoot() * v[1] })
}
vectorGradient()

func hashedAndSearched() {
    print(["a": 1], [String: Int](), Set([2]), [Set(["x"])])
    print("a b".contains("b"), "a".contains(""), Array("hi"), "ab".map { "\($0)!" }, "\(#function)")
}
hashedAndSearched()
