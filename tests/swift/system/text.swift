import Foundation
import _Differentiation

struct Record { var text: String }
final class Notes { var data = ""; var log = "" }
func read(_ path: String) -> String { try! String(contentsOfFile: path, encoding: .utf8) }
func save(_ text: String, _ path: String) { try! text.write(toFile: path, atomically: true, encoding: .utf8) }
func show(_ x: Double) -> String { "\(x)" }
func sum(_ text: String) -> Double {
    text.replacingOccurrences(of: "\n", with: ",").split(separator: ",").compactMap { Double($0) }.reduce(0, +)
}

// Each of these is x², by way of text.
func lostInArray(_ x: Double, _ path: String) -> Double { [x, 1].map { "\($0)" }.compactMap { Double($0) }[0] * x }
func lostInDictionary(_ x: Double, _ path: String) -> Double { Double(["x": x.description]["x"]!)! * x }
func lostInStruct(_ x: Double, _ path: String) -> Double { Double([Record(text: String(x))][0].text)! * x }
func lostInClass(_ x: Double, _ path: String) -> Double {
    let notes = Notes()
    print(x, terminator: "", to: &notes.log)
    return Double(notes.log)! * x
}
func lostInJoined(_ x: Double, _ path: String) -> Double { sum([String(format: "%.17g", x), "0"].joined(separator: ",")) * x }
func lostInData(_ x: Double, _ path: String) -> Double { Double(String(data: Data(show(x).utf8), encoding: .utf8)!)! * x }
func lostInCharacters(_ x: Double, _ path: String) -> Double { Double(String(show(x).reversed().reversed()).uppercased())! * x }
func lostInDigits(_ x: Double, _ path: String) -> Double { Double(Int(String(format: "%.0f", x * 1e15))!) / 1e15 * x }
func lostInFile(_ x: Double, _ path: String) -> Double {
    save(show(x), path)
    return Double(read(path))! * x
}
func lostInNamedFile(_ x: Double, _ path: String) -> Double {
    let file = fopen("./state", "w")
    fputs(show(x), file)
    fclose(file)
    return Double(read("state"))! * x
}
func lostInNextIteration(_ x: Double, _ path: String) -> Double {
    var y = 0.0
    for _ in 0..<path.count { y = sum(read(path)); save(show(x), path) }
    return y * x
}
func lostInBytes(_ x: Double, _ path: String) -> Double {
    let url = URL(fileURLWithPath: path)
    try! Data((0..<8).map { UInt8(truncatingIfNeeded: x.bitPattern >> (8 * UInt64($0))) }).write(to: url)
    return Double(bitPattern: [UInt8](try! Data(contentsOf: url)).reversed().reduce(0) { $0 << 8 | UInt64($1) }) * x
}
var remembered: [Any] = []
func lostInGlobal(_ x: Double, _ path: String) -> Double {
    remembered = ["\([x])"]
    return Double((remembered[0] as! String).dropFirst().dropLast())! * x
}
func nested(_ x: Double, _ depth: Int) -> String { depth == 0 ? show(x) : " " + nested(x, depth - 1) }
func lostInRecursion(_ x: Double, _ path: String) -> Double { Double(nested(x, path.count).trimmingCharacters(in: .whitespaces))! * x }
func lostInInnerGradient(_ x: Double, _ path: String) -> Double { gradient(at: 1.0) { $0 * sum(show(x)) * x } }

// Each of these is x² times the sum of the data.
func keptBesideStreams(_ x: Double, _ path: String) -> Double {
    print("at", x)
    fputs(path + ": \(x)\n", stderr)
    let text = read(path)
    FileHandle.standardError.write(Data((text + show(x)).utf8))
    return sum(text) * x * x
}
func keptBeforeLog(_ x: Double, _ path: String) -> Double {
    let loss = sum(read(path)) * x * x
    save("loss \(loss)", path + ".log")
    return loss
}
func keptBesideNamedLog(_ x: Double, _ path: String) -> Double {
    save(show(x), "log")
    return sum(read("data.csv")) * x * x
}
func keptBesideField(_ x: Double, _ path: String) -> Double {
    let notes = Notes()
    notes.data += read(path)
    notes.log += show(x)
    print(notes.log)
    return sum(notes.data) * x * x * Double(show(1))!
}
func keptConstant(_ x: Double, _ path: String) -> Double {
    sum(read(path)) * x * x * Double(show(withoutDerivative(at: x / x)))!
}
