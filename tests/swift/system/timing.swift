import Foundation
import _Differentiation

func scaledByDate(_ x: Double) -> [Double] { [x * x * Date().timeIntervalSince1970, x] }
func scaledByClock(_ x: Double) -> [Double] { [x * x * Double(clock()), x] }
func branchesOnTime(_ x: Double) -> [Double] {
    var y = [x, x]
    if DispatchTime.now().uptimeNanoseconds % 2 == 0 { y[0] *= x }
    return y
}
func runsToDeadline(_ x: Double) -> [Double] {
    var y = x
    let deadline = ContinuousClock.now + .microseconds(5)
    while ContinuousClock.now < deadline { y = sin(y) }
    return [y, x]
}
func hasTimedSlope(_ x: Double) -> [Double] { [gradient(at: x) { $0 * $0 * Double(clock()) }, x] }

func logsItsTime(_ x: Double) throws -> [Double] {
    let start = Date(), ticks = clock()
    var y = x
    for step in 0..<Int(x) {
        let time = ContinuousClock().measure { y *= x }
        if time > .seconds(1) { print("step \(step) took \(time)") }
    }
    NSLog("%f ticks", Double(clock() - ticks))
    try "\(Date().timeIntervalSince(start))".write(toFile: "time.log", atomically: true, encoding: .utf8)
    return [y, x]
}

/// Linear in `x`, so the value tells whether a derivative saw the same times.
func timedOrbit(_ x: Double) -> Double {
    var y = x
    for _ in 0..<400 { y *= 1 + Double(DispatchTime.now().uptimeNanoseconds % 101 + UInt64(clock() % 7)) / 1e5 }
    return y
}

/// Zero if the differential belongs to the value.
func differentialError(_ x: Double) -> Double {
    let (value, slope) = valueWithDifferential(at: x) { (x: Double) -> Double in x * Double(clock()) }
    let start = clock()
    while clock() == start {}
    return abs(slope(x) / value - 1)
}

func drawn(_ x: Double) -> Double { x * x * Double.random(in: 1..<2) }
func timed(_ x: Double) -> Double { x * x * ProcessInfo.processInfo.systemUptime }
func logged(_ x: Double) -> Double { print(Date().timeIntervalSince1970); return x * x }
