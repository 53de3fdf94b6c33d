import _Differentiation

final class Ledger { var total = 1.0 }

struct Lease: ~Copyable {
  var rent: Double
  let ledger: Ledger
  deinit { ledger.total = ledger.total * rent + 1 }
  borrowing func yearly() -> Double { 12 * rent }
  mutating func raise(_ k: Double) { rent *= k }
  consuming func end() -> Double { rent }
}

public func deinitOfAStruct(_ x: Double, _ y: Double) -> Double {
  let ledger = Ledger()
  var sum = 0.0
  do {
    var lease = Lease(rent: x, ledger: ledger)
    lease.raise(y)
    sum += lease.yearly()
    lease = Lease(rent: y, ledger: ledger)
    sum += ledger.total
  }
  let other = Lease(rent: x * x, ledger: ledger)
  sum += other.end()
  return sum * ledger.total
}

public func consumedOnOnePath(_ x: Double, _ y: Double) -> Double {
  let ledger = Ledger()
  func take(_ lease: consuming Lease) {}
  var first = Lease(rent: x, ledger: ledger)
  let second = Lease(rent: y, ledger: ledger)
  take(first)
  let seen = ledger.total
  first = Lease(rent: 3, ledger: ledger)
  if x > y { take(second) }
  return seen * ledger.total + first.rent
}

struct Buffer: ~Copyable {
  var values: [Double]
  consuming func sum() -> Double { values.reduce(0, +) }
  mutating func scale(_ k: Double) { for i in values.indices { values[i] *= k } }
}
enum Slot<Content: ~Copyable>: ~Copyable { case empty, full(Content) }
func first(_ buffer: borrowing Buffer) -> Double { buffer.values[0] }

public func withoutDeinit(_ x: Double, _ y: Double) -> Double {
  var buffer = Buffer(values: [x, y])
  buffer.scale(first(buffer))
  let slot = Slot.full(buffer)
  buffer = Buffer(values: [y])
  var maybe: Buffer? = Buffer(values: [x])
  maybe?.scale(y)
  switch consume slot {
  case .full(let held): return held.sum() * buffer.sum() * maybe!.sum()
  case .empty: return 0
  }
}

func grown(_ a: consuming [Double], by x: borrowing [Double]) -> [Double] {
  a.append(x[0] * a[0])
  return a + copy x
}

public func consumingAndBorrowing(_ x: Double, _ y: Double) -> Double {
  var a = [x]
  let b = grown(consume a, by: [y])
  a = [y]
  return b[1] * b[2] * a[0]
}

enum Domain: Error { case negative(Double), large }
func root(_ x: Double) throws(Domain) -> Double {
  if x < 0 { throw .negative(x) }
  if x > 9 { throw .large }
  return x.squareRoot()
}
func twice<E: Error>(_ x: Double, _ f: (Double) throws(E) -> Double) throws(E) -> Double { try f(f(x)) }

public func typedThrows(_ x: Double, _ y: Double) -> Double {
  var sum = twice(x) { $0 * y }
  for value in [x, y - x, 20 * x] {
    do throws(Domain) { sum += try twice(value, root) } catch {
      if case .negative(let v) = error { sum *= v } else { sum += y }
    }
  }
  let erased: (Double) throws -> Double = root
  do { sum += try erased(-y) } catch Domain.negative(let v) { sum *= v } catch {}
  let result = Result { () throws(Domain) in try root(y) }
  return sum + ((try? result.get()) ?? 0) + ((try? [x, y].map(root))?[0] ?? 0)
}

enum Heap {
  struct Block<Element>: ~Copyable {
    let start: UnsafeMutablePointer<Element>, count: Int, ledger: Ledger
    init(repeating value: Element, count: Int, ledger: Ledger) {
      start = .allocate(capacity: count)
      start.initialize(repeating: value, count: count)
      self.count = count
      self.ledger = ledger
    }
    subscript(i: Int) -> Element { get { start[i] } set { start[i] = newValue } }
    deinit { start.deinitialize(count: count).deallocate(); ledger.total += 1 }
  }
}
struct Both: ~Copyable { var lease: Lease; var block: Heap.Block<Double> }
final class Tenant { var lease: Lease?; init(_ lease: consuming Lease) { self.lease = consume lease } }
struct Ticket: ~Copyable {
  var price: Double
  deinit { fatalError("never used") }
  consuming func use() -> Double { let paid = price; discard self; return paid }
}
func forget<T: ~Copyable>(_ value: consuming T) {}
func pass<T: ~Copyable>(_ value: consuming T) -> T { value }

public func nestedAndGeneric(_ x: Double, _ y: Double) -> Double {
  let ledger = Ledger()
  var both = Both(lease: Lease(rent: x, ledger: ledger), block: .init(repeating: y, count: 2, ledger: ledger))
  both.block[1] *= both.lease.yearly()
  var sum = both.block[1] + Ticket(price: x).use()
  let passed = pass(both)
  sum *= ledger.total
  forget(passed)
  sum *= ledger.total
  let tenant = Tenant(Lease(rent: y, ledger: ledger))
  tenant.lease = nil
  return sum * ledger.total
}

enum Holding: ~Copyable { case nothing, rented(Lease) }
func peek(_ holding: borrowing Holding) -> Double {
  switch holding {
  case .rented(let lease): lease.yearly()
  case .nothing: 0
  }
}
func rent(_ lease: borrowing Lease?) -> Double {
  switch lease {
  case .some(let held): held.rent
  case .none: 0
  }
}

public func onlyBorrowed(_ x: Double, _ y: Double) -> Double {
  let ledger = Ledger(), tenant = Tenant(Lease(rent: x, ledger: ledger))
  var holding = Holding.rented(Lease(rent: y, ledger: ledger))
  var spare: Lease? = Lease(rent: x * y, ledger: ledger)
  var sum = peek(holding) + rent(tenant.lease) + rent(spare)
  tenant.lease?.raise(y)
  spare?.raise(x)
  sum += tenant.lease?.rent ?? 0
  sum += tenant.lease!.rent
  switch holding {
  case .rented(let lease): sum *= lease.rent
  case .nothing: break
  }
  let look = { tenant.lease == nil ? 0 : rent(tenant.lease) }
  sum += peek(holding) * look() * rent(spare) * ledger.total
  holding = .nothing
  sum *= ledger.total
  if let taken = spare.take() { sum += taken.end() }
  return sum * ledger.total * rent(tenant.lease)
}

public func unconsumedOnOtherPaths(_ x: Double, _ y: Double) -> Double {
  let ledger = Ledger()
  var sum = 0.0
  for i in 0..<3 {
    var lease = Lease(rent: x + Double(i), ledger: ledger)
    lease.raise(y)
    if i == 0 { forget(lease) } else { sum += ledger.total * y }
    sum += ledger.total
    let other = Lease(rent: y, ledger: ledger)
    if i == 1 { sum += other.end() }
    sum += ledger.total
  }
  return sum + ledger.total
}
