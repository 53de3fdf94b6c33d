import Foundation
import _Differentiation

func inErrorPath(_ x: Double) -> Double {
    if x < 0 {
        print(Mirror(reflecting: x).children.count)  // inErrorPath
    }
    return x * x
}

func inMessage(_ x: Double) -> Double {
    precondition(x >= 0, "\(Locale.current.identifier)")  // inMessage
    return x * x
}

func givenWeights(_ x: Double) -> Double {
    let weights = [x, x]
    if x < 0 { dump(weights) }  // givenWeights
    return weights[0] * weights[1]
}

func asFactor(_ x: Double) -> Double {
    let factor = x < 0 ? Double(TimeZone.current.secondsFromGMT()) : 1  // asFactor
    return factor * x * x
}

func unknownField(_ x: Double) -> Double {
    x < 0 ? Measurement(value: 1, unit: UnitLength.feet).value : x * x  // unknownField
}

func unknownCStruct(_ x: Double) -> Double {
    if x < 0 { _ = rusage().ru_maxrss }  // unknownCStruct
    return x * x
}

func unknownCollection(_ x: Double) -> Double {
    if x < 0 { print(IndexSet().map { $0 + 1 }) }  // unknownCollection
    return x * x
}

func unknownC(_ x: Double) -> Double {
    if x < 0 { _ = getppid() }  // unknownC
    return x * x
}

func inEmptyLoop(_ x: Double) -> Double {
    for _ in 0..<(x < 0 ? 1 : 0) { _ = Scanner(string: "a").scanDouble() }  // inEmptyLoop
    return x * x
}

protocol Shape { func area(_ x: Double) -> Double }
struct Square: Shape { func area(_ x: Double) -> Double { x * x } }
struct Odd: Shape {
    func area(_ x: Double) -> Double { Double(Calendar.current.firstWeekday) }  // dispatched
}
func dispatched(_ x: Double) -> Double {
    let shapes: [any Shape] = [Square(), Odd()]
    return shapes[x < 0 ? 1 : 0].area(x)
}

struct Tagged {
    var weight: Double
    var zone: TimeZone? = nil
    var formatters: [NumberFormatter] = []
}
func heldButUnused(_ x: Double) -> Double {
    var all = [Tagged(weight: x)]
    all.append(all[0])
    if x < 0 { all[0].zone = TimeZone(secondsFromGMT: 0) }  // heldButUnused
    return all[0].weight * all[1].weight
}

func varied(_ x: Double) -> Double {
    if x < -1 { return Double(Float80(x) * 2) }  // varied
    if x < 0 { return NSNumber(value: x).doubleValue }  // varied
    return x * x
}

func helper() -> Int { Locale.current.identifier.count }  // several
func several(_ x: Double) -> Double {
    let mirror = Mirror(reflecting: x)  // several
    var total = Double(mirror.children.count + helper())
    total += Scanner(string: "1")  // several
        .scanDouble()!
    if x < 0 { print(TimeZone.current) }
    for _ in 0..<3 { total += Double(getppid()) }  // several
    if x < 0 { total += NSNumber(value: x).doubleValue }  // several
    return total * x
}

func eitherWay(_ x: Double) -> Double {
    if x < 0 { return Double(getppid()) }  // eitherWay
    return Double(getuid())  // eitherWay
}

func otherOverload(_ x: Double) -> Double {
    x * Double(String(decoding: [65] as [UInt16], as: UTF16.self).count)  // otherOverload
}
