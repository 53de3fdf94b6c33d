final class Ledger { var total = 0.0; weak var latest: Entry? }
class Entry {
  unowned let ledger: Ledger
  let amount: Double
  init(_ amount: Double, in ledger: Ledger) { self.amount = amount; self.ledger = ledger; ledger.latest = self }
  deinit { ledger.total = ledger.total * 0.5 + amount }
}
final class Batch: Entry { var parts: [Entry] = [] }

func record(_ x: Double, _ y: Double, in ledger: Ledger) -> Double {
  let batch = Batch(x * y, in: ledger)
  batch.parts = [Entry(x * x, in: ledger)]
  var keep: [() -> Double] = [{ batch.amount }, { [weak batch] in batch?.amount ?? 0 }]
  keep.append { 1 }
  var boxed: Any = [Entry(y, in: ledger)]
  let seen = ledger.latest!.amount * keep[1]()
  boxed = 0
  keep = []
  _ = boxed
  return seen
}
public func deinitializers(_ x: Double, _ y: Double) -> Double {
  let ledger = Ledger()
  let seen = record(x, y, in: ledger)
  return seen + ledger.total + (ledger.latest?.amount ?? 100)
}
