import Foundation

struct StandardError: TextOutputStream {
    func write(_ text: String) { FileHandle.standardError.write(Data(text.utf8)) }
}
var standardError = StandardError()

func attempt(_ work: () throws -> Void) {
    do { try work() } catch { print(error.localizedDescription, to: &standardError) }
}

let folder = URL(fileURLWithPath: CommandLine.arguments[1]).appendingPathComponent("made/here")
let file = folder.appendingPathComponent("table.csv")
print(CommandLine.arguments.dropFirst(2), ProcessInfo.processInfo.environment["RATE"] ?? "none")
attempt { print(try String(contentsOf: file, encoding: .utf8)) }
try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true)
try "\u{FEFF}x, y\r\n1, 2.5\r\n".write(to: file, atomically: true, encoding: .utf8)
if let stream = fopen(file.path, "a") {
    while let line = readLine() { fputs(line + "\n", stream) }
    fclose(stream)
}
if let handle = FileHandle(forWritingAtPath: file.path) {
    handle.seekToEndOfFile()
    handle.write(Data("7,0x1p-2".utf8))
    handle.closeFile()
}
for line in try String(contentsOf: file, encoding: .utf8).components(separatedBy: .newlines) {
    let cells = line.components(separatedBy: ",").map { $0.trimmingCharacters(in: .whitespaces) }
    print(cells, cells.map { Double($0) })
}
try Data([0x31, 0xFF]).write(to: file)
attempt { print(try String(contentsOf: file, encoding: .utf8)) }
try FileManager.default.removeItem(at: file)
print(FileManager.default.fileExists(atPath: file.path))
srand48(7)
print(drand48())
exit(3)
