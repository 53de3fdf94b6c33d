// Runs the cases on standard input. A child process runs them until one traps, and the next child
// goes on from there. Each case's output ends with a record separator.

@_silgen_name("fork") func forkProcess() -> Int32

struct Words {
  var rest: ArraySlice<Int>
  mutating func integer() -> Int { rest.removeFirst() }
  mutating func real() -> Double { Double(bitPattern: UInt64(truncatingIfNeeded: integer())) }
  mutating func integers() -> [Int] { (0..<integer()).map { _ in integer() } }
  mutating func reals() -> [Double] { (0..<integer()).map { _ in real() } }
  mutating func text() -> String { String(decoding: integers().map(UInt8.init), as: UTF8.self) }
}

func runCase(_ line: String) {
  var words = Words(rest: line.utf8.split(separator: 32).map { Int(Substring($0))! }[...])
  let probe = words.integer()
  let input = Input(
    i: words.integer(), j: words.integer(), n: words.integer(), m: words.integer(),
    k: words.integer(), w: words.integer(), x: words.real(), y: words.real(), z: words.real(),
    a: words.reals(), b: words.reals(), p: words.integers(), q: words.integers(),
    s: words.text(), t: words.text())
  allProbes[probe](input)
}

func finish(_ mark: String) {
  print(mark, terminator: "\u{1E}")
  fflush(nil)
}

@main struct Driver {
  static func main() {
    let lines = Array(AnyIterator { readLine() })
    let next = mmap(nil, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)!
      .assumingMemoryBound(to: Int.self)
    while next.pointee < lines.count {
      if forkProcess() == 0 {
        for trap in [SIGILL, SIGTRAP, SIGABRT] { signal(trap) { _ in _exit(1) } }
        while next.pointee < lines.count {
          alarm(20)
          runCase(lines[next.pointee])
          finish("")
          next.pointee += 1
        }
        _exit(0)
      }
      var status: Int32 = 0
      wait(&status)
      if status != 0 {
        finish(status == 1 << 8 ? "<trap>" : "<signal \(status)>")
        next.pointee += 1
      }
    }
  }
}
