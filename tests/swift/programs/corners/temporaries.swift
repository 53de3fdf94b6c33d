// Arrays that fusion removes, and arrays that only look as if it could.
import Foundation

func ramp(_ x: Double, _ y: Double, _ scale: Int = 7) -> [Double] {
    (0..<scale + Int(x)).map { x * Double($0 + 1) / 8 + y * y }
}

func weigh(_ a: [Double]) -> Double {
    a.enumerated().reduce(0) { $0 + Double($1.offset + 1) * $1.element }
}

public func sourceChangesBeforeTheRead(_ x: Double, _ y: Double) -> Double {
    var u = ramp(x, y)
    for _ in 0..<Int(x) + 2 {
        let slopes = u.indices.map { $0 == 0 ? y : u[$0] * u[$0 - 1] }
        for i in u.indices { u[i] += 0.1 * slopes[i] }
        let doubled = u.map { 2 * $0 }
        u[1] = x
        u = zip(u, doubled).map { $0 - 0.25 * $1 }
    }
    return weigh(u)
}

public func sourceDiesBeforeTheRead(_ x: Double, _ y: Double) -> Double {
    var u = ramp(x, y), total = 0.0
    for step in 0..<Int(x) + 3 {
        let squares = u.map { $0 * $0 }
        if step % 2 == 0 { u = ramp(y, total / 100) }
        let other = u.map { sin($0) }
        total += weigh(other) + other.max()! + squares.reduce(0, +)
    }
    return total
}

public func changedThroughAnotherName(_ x: Double, _ y: Double) -> Double {
    final class Box { var values: [Double] = []; var scale = 1.0 }
    let boxes = [Box(), Box()], box = boxes[0], same = boxes[Int(x) / 5]
    box.values = ramp(x, y)
    let scaled = box.values.map { $0 * box.scale }
    same.scale = y
    same.values[2] = x * y
    return scaled.reduce(0, +) + weigh(box.values)
}

public func lengthsDiffer(_ x: Double, _ y: Double) -> Double {
    var long = ramp(x, y, 9), short = ramp(y, x, 4)
    for _ in 0..<3 + Int(y) {
        let product = zip(long.map { $0 * x }, short.map { $0 + y }).map(*)
        long = zip(product.dropFirst(), long).map { ($0 - $1) / 4 }
        short = short.map { $0 / 2 }
    }
    return weigh(long) + weigh(short) + Double(long.count)
}

public func emptyAndSingle(_ x: Double, _ y: Double) -> Double {
    var total = 0.0
    for count in 0..<3 + Int(y) {
        let a = (0..<count).map { x * Double($0) + y }
        let b = a.indices.map { $0 == 0 || $0 == count - 1 ? x : a[$0 - 1] * a[$0 + 1] }
        total += zip(a, b).map(*).reduce(0, +) + (b.map { $0 * y }.min() ?? x) + (a.last ?? y)
    }
    return total
}

public func fieldsAndDirections(_ x: Double, _ y: Double) -> Double {
    struct Point { var flag: Bool; var value: Double; var narrow: Int32; var other: Double }
    let points = ramp(x, y).enumerated().map {
        Point(flag: $0 % 3 == 0, value: $1 * x, narrow: Int32($0), other: $1 + y)
    }
    let picked = points.reversed().map { $0.flag ? $0.value : $0.other * Double($0.narrow) }
    return weigh(Array(picked[1..<5])) + picked[0]
}

public func rowsOfAFlatArray(_ x: Double, _ y: Double) -> Double {
    let flat = ramp(x, y, 12), width = 3 + Int(x)
    let rows = (0..<3).map { Array(flat[$0 * width..<($0 + 1) * width - $0]) }
    var total = rows.map { weigh($0) }.max()! + rows[2][0]
    for i in rows.indices {
        for j in rows[i].indices { total += rows[i][j] * rows[0][j] }
    }
    return total
}

public func rowsOutliveTheirSource(_ x: Double, _ y: Double) -> Double {
    var flat = ramp(x, y, 12)
    let rows = stride(from: 0, to: 12, by: 4 + 2 * Int(x)).map { Array(flat[$0..<$0 + 4]) }
    let first = rows[0]
    flat[1] = x * y
    return weigh(first) + weigh(flat)
}

public func rowsPassThroughStages(_ x: Double, _ y: Double) -> Double {
    let stages = ramp(x, y).map { ramp(x, $0) }.map { $0.map { tanh($0 * y / 9) } }
    let kept = ramp(y, x).map { ramp(x, $0 / 2) }.reduce([Double]()) { weigh($1) > weigh($0) ? $1 : $0 }
    return stages.map(weigh).reduce(0, +) + weigh(kept)
}

public func filledTwice(_ x: Double, _ y: Double) -> Double {
    let source = ramp(x, y)
    var a = [Double](repeating: y, count: source.count), b = a, c = source.map { $0 * x }
    for i in a.indices { a[i] *= source[i] }
    for i in 1..<b.count - 1 { b[i] = source[i - 1] * source[i + 1] }
    for i in c.indices { c[i] += c[(i + 2) % c.count] }
    var d = source
    for i in d.indices { d[i] *= x }
    return weigh(a) + weigh(b) + weigh(c) + weigh(d) + weigh(source)
}

public func filteredAndFlattened(_ x: Double, _ y: Double) -> Double {
    let source = ramp(x, y)
    let large = source.filter { $0 > y * y + 0.4 }.map { $0 * $0 }
    let pairs = source.flatMap { [$0, $0 * x] }, some = source.compactMap { $0 < 2.3 ? $0 * y : nil }
    let ragged = (0..<4).flatMap { source.prefix($0) }
    return weigh(large) / Double(large.count) + weigh(pairs) + some.reduce(1, *) + weigh(ragged)
}

public func closuresWithEffects(_ x: Double, _ y: Double) -> Double {
    var running = x, calls = 0
    let sums = ramp(x, y).map { (item: Double) -> Double in
        running += item
        calls += 1
        return running
    }
    running *= y
    return sums.prefix(3).reduce(0, +) + running * Double(calls)
}

public func appended(_ x: Double, _ y: Double) -> Double {
    let source = ramp(x, y)
    var a: [Double] = [], b: [Double] = [], c = [x]
    a.reserveCapacity(source.count)
    c.reserveCapacity(40)
    for item in source { a.append(item * y) }
    for i in 1..<source.count { b.append(a[i] - a[i - 1] * x) }
    for item in b where item < 0.1 { c.append(item * c.last!) }
    return weigh(b) + weigh(c)
}

public func filledInPieces(_ x: Double, _ y: Double) -> Double {
    var u = ramp(x, y, 3), total = 0.0
    for step in 0..<5 + Int(y) {
        let n = u.count
        var next = [Double](repeating: y, count: n)
        for i in 1..<n - 1 { next[i] = (u[i - 1] + u[i + 1] * u[i]) / 4 }
        next[0] = next[1] * x
        next[n - 1] = u[0]
        total += weigh(next)
        u = step == 2 ? Array(next.prefix(2)) : step == 3 ? ramp(y, x, 9) : next
    }
    return total
}

public func copiesOfCopies(_ x: Double, _ y: Double) -> Double {
    func scaled(_ a: [Double], _ s: Double) -> [Double] {
        var out = a
        for i in 0..<out.count { out[i] *= s }
        return out
    }
    var u = ramp(x, y), maybe: [Double]? = x > 1 ? nil : u
    for _ in 0..<5 + Int(x) {
        let old = u
        u = zip(scaled(scaled(u, x), 0.5), scaled(old, y / 4)).map(+)
        var other = maybe
        for i in 0..<(other?.count ?? 0) { other![i] += u[i] }
        maybe = other
    }
    return weigh(u) + (maybe.map(weigh) ?? -1)
}

public func streamsOfSeveralKinds(_ x: Double, _ y: Double) -> Double {
    let source = ramp(x, y, 11)
    var twice: [(Int, Double)] = []
    for (i, item) in source.enumerated() {
        if i % 3 != 0 { twice.append((i, item)) }
        if i % 2 == 0 { twice.append((-i, item * x)); twice.append((1, y)) }
    }
    let folded = twice.reduce(y) { $0 * 0.5 + Double($1.0) * $1.1 }
    let none = source.filter { $0 < 0 }.max() ?? x
    let again = source.filter { $0 > 1 }.filter { $0 < 3 }.enumerated().filter { $0.offset != 1 }
    return folded + none + again.reduce(0) { $0 + Double($1.offset) * $1.element }
}

public func sumsSideBySide(_ x: Double, _ y: Double) -> Double {
    var source = ramp(x, y)
    let weights = source.map { exp(-$0) }
    let mean = zip(weights, source).map(*).reduce(0, +) / weights.reduce(0, +)
    let before = source.reduce(0, +), spread = source.reduce(0) { $0 + ($1 - before) * $1 }
    let early = source.reduce(0) { $0 + $1 * $1 }
    source[2] = mean
    return mean + spread + early * source.reduce(0, +)
}

public func rowsInIndexedLoops(_ x: Double, _ y: Double) -> Double {
    let flat = ramp(x, y, 16)
    var total = 0.0
    for width in 0..<4 + Int(x) {
        let rows = (0..<3).map { r in (0..<width).map { flat[r * width + $0] } }
        for i in 0..<rows.count {
            for j in 0..<i {
                for k in 0..<width { total += rows[i][k] * rows[j][width - 1 - k] }
            }
        }
    }
    return total
}

public func structsFromStepToStep(_ x: Double, _ y: Double) -> Double {
    struct Bead { var at: Double; var free: Bool; var hits: Int32; var speed: Double }
    var beads = ramp(x, y, 19).enumerated().map { Bead(at: $1, free: $0 % 4 != 0, hits: 0, speed: y) }
    var earlier = beads
    for step in 0..<5 + Int(x) {
        let next = zip(beads, earlier.reversed()).map { (a: Bead, b: Bead) in
            Bead(at: a.at + 0.1 * a.speed, free: b.free, hits: a.hits + 1, speed: a.free ? sin(b.at) : x)
        }
        if step % 2 == 0 { earlier = beads }
        beads = next
    }
    var weights = ramp(y, x, 20).map { (low: $0, high: $0 * y) }
    for i in 1..<weights.count { weights[i].low += 0.1 * weights[i - 1].high * weights[i - 1].low }
    return weigh(beads.map { $0.at * Double($0.hits) }) + log(weigh(weights.map(\.low)))
}
