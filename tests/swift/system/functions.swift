import Foundation
import _Differentiation

/// The value is linear in `x`, so it tells whether a derivative saw the same mask.
func dropout(_ x: [Double]) -> Double {
    fputs("ran\n", stderr)
    var total = 0.0
    for value in x { total += Bool.random() ? 0 : value * Double.random(in: 1..<2) }
    return total
}

func noisyOrbit(_ x: Double) -> Double {
    var y = x
    for _ in 0..<400 { y *= 1 + (drand48() + Double.random(in: 0..<1) - 1) / 100 }
    return y
}

func noisySquares(_ x: [Double]) -> Double {
    fputs("ran\n", stderr)
    let gain = Double.random(in: 1..<2)
    return gain * x.reduce(0) { $0 + $1 * $1 }
}

func noisyPair(_ x: Double) -> [Double] { [x * x * Double.random(in: 1..<2), x] }

/// Zero if the differential belongs to the value.
func differentialError(_ x: Double) -> Double {
    let (value, slope) = valueWithDifferential(at: x) { (x: Double) -> Double in
        fputs("ran\n", stderr)
        return x * Double.random(in: 1..<2)
    }
    return abs(slope(x) - value) + abs(slope(2 * x) - 2 * value)
}

let drawnOnce = Double.random(in: 1..<2)
func withDrawnGlobal(_ x: Double) -> Double { x * drawnOnce }

func roundTrip(_ x: Double) -> Double { Double("\(x)")! * x }
func roundTripByFormat(_ x: Double) -> Double { Double(String(format: "%.17g", x))! * x }
func throughDuration(_ x: Double) -> Double { Duration.seconds(x) / .seconds(1) }

func fit(_ slope: Double, _ path: String) throws -> Double {
    let start = ContinuousClock.now
    var total = 0.0
    for line in try String(contentsOfFile: path, encoding: .utf8).split(whereSeparator: \.isNewline) {
        let cells = line.split(separator: ",").compactMap { Double($0) }
        guard cells.count == 2 else { exit(65) }
        total += pow(slope * cells[0] - cells[1], 2)
    }
    FileHandle.standardError.write(Data("\(total) in \(ContinuousClock.now - start)\n".utf8))
    return total
}

func everyService(_ x: Double) -> Double {
    let process = ProcessInfo.processInfo
    let lines = (try? String(contentsOfFile: CommandLine.arguments[1], encoding: .utf8)) ?? ""
    let gain = Double(lines.trimmingCharacters(in: .newlines))! * Double(process.environment["GAIN"]!)!
    let time = SuspendingClock().measure { usleep(10) }
    return time / 2 > .zero && Date() > .distantPast ? x * x * gain + .random(in: 0...0) : 0
}

struct Described { var weight: Double; var zone: TimeZone }
func described(_ model: Described) -> Double { model.weight * model.weight }
