// Each function takes `steps` steps, and drops in each all that the step before has made.
import _Differentiation
import Foundation

@inline(never) func others(_ column: Int, of count: Int) -> [Int] {
    (0..<count).filter { $0 != column }
}

public func deadIndices(_ x: [Double], _ steps: Int) -> Double {
    var sum = 0.0
    for step in 0..<steps { sum += x[others(step % 3, of: 300)[0]] * x[2] }
    return sum
}

public func deadTextAndDictionaries(_ x: [Double], _ steps: Int) -> Double {
    var product = x[0]
    for step in 0..<steps {
        var places: [String: Int] = [:]
        for key in 0..<12 { places["the key \(key)"] = (key + step) % 3 }
        product = sin(product) * x[places["the key 7"]!]
    }
    return product
}

public func linearState(_ x: [Double], _ steps: Int) -> Double {
    var state = (0..<300).map { x[$0 % 3] * x[0] }
    for _ in 0..<steps {
        let shifted = state.indices.map { state[($0 + 1) % state.count] }
        state = zip(state, shifted).map { 0.75 * $0 + 0.25 * $1 }
    }
    return state.enumerated().reduce(0) { $0 + Double($1.offset) * $1.element * $1.element }
}

public func oneOfMany(_ x: [Double], _ steps: Int) -> Double {
    var value = x[0]
    for step in 0..<steps {
        let choices = (0..<300).map { value / 2 + Double($0) / 300 }
        value = sin(choices[step % 300]) * choices[7] + x[1]
    }
    return value
}

func halves(_ values: [Double], _ depth: Int) -> Double {
    if depth <= 1 { return values[0] * values[values.count - 1] }
    let left = halves(values.map { $0 / 2 + 0.25 }, depth / 2)
    return left + sin(halves(values.reversed().map { 1 - $0 }, depth - depth / 2))
}

public func tree(_ x: [Double], _ steps: Int) -> Double {
    halves((0..<300).map { x[$0 % 3] }, steps)
}

public func rowsOfATable(_ x: [Double], _ steps: Int) -> Double {
    var row = [Double](repeating: x[0], count: 40)
    for _ in 0..<steps {
        var next = [x[1]]
        for j in 1..<row.count { next.append(0.3 * row[j] + 0.3 * row[j - 1] + 0.3 * next[j - 1]) }
        row = next
    }
    return row[5] * row[39] * x[2]
}

struct Particle { var position: Double, speed: Double, tag: Int }

public func particles(_ x: [Double], _ steps: Int) -> Double {
    var all = (0..<100).map { Particle(position: x[0] * Double($0) / 100, speed: x[1], tag: $0) }
    for _ in 0..<steps {
        all = all.map {
            Particle(position: $0.position + 0.01 * $0.speed,
                     speed: $0.speed - 0.01 * sin($0.position), tag: $0.tag)
        }
    }
    return all.reduce(0) { $0 + $1.position * $1.speed } * x[2]
}

func times(_ a: [[Double]], _ b: [[Double]]) -> [[Double]] {
    a.map { row in b[0].indices.map { j in row.indices.reduce(0) { $0 + row[$1] * b[$1][j] } } }
}

public func matrices(_ x: [Double], _ steps: Int) -> Double {
    var m = (0..<16).map { i in (0..<16).map { x[(i + 2 * $0) % 3] / 16 } }
    for _ in 0..<steps { m = times(m, m).map { $0.map { $0 / 4 + x[0] / 32 } } }
    return m[1][2] * m[3][0]
}

final class Cell {
    nonisolated(unsafe) static var alive = 0
    var values: [Double]
    init(_ values: [Double]) { self.values = values; Cell.alive += 1 }
    deinit { Cell.alive -= 1 }
}

public func classesWithDeinit(_ x: [Double], _ steps: Int) -> Double {
    Cell.alive = 0
    var cell = Cell((0..<300).map { x[$0 % 3] })
    for _ in 0..<steps { cell = Cell(cell.values.reversed().map { $0 / 2 + x[1] }) }
    return cell.values[4] * cell.values[2] * Double(Cell.alive)
}

func spread(_ values: [Double]) -> [Double] { values.map { $0 / 2 + values[0] / 4 } }

@derivative(of: spread)
func spreadWithPullback(_ values: [Double]) -> (
    value: [Double], pullback: ([Double].TangentVector) -> [Double].TangentVector
) {
    (spread(values), { seed in
        var halved = seed.base.map { $0 / 2 }
        halved[0] += seed.base.reduce(0, +) / 4
        return .init(halved)
    })
}

public func registered(_ x: [Double], _ steps: Int) -> Double {
    var state = x
    for step in 0..<steps {
        let chosen = others(step % 3, of: 300)[0]
        state = spread(state).map { sin($0) + x[chosen] }
    }
    return state[0] * state[1] + state[2]
}

@differentiable(reverse)
func smoothed(_ x: [Double]) -> Double {
    var state = x
    for _ in 0..<3 { state = state.differentiableMap { sin($0) + 0.5 } }
    return state[0] * state[1]
}

// Each pullback is made before the last is dropped, and runs twice.
public func overlappingPullbacks(_ x: [Double], _ steps: Int) -> Double {
    var pullback = valueWithPullback(at: x, of: smoothed).pullback
    var total = 0.0
    for step in 0..<steps {
        let next = valueWithPullback(at: (0..<300).map { x[($0 + step) % 3] }, of: smoothed).pullback
        total += pullback(1)[0] + pullback(2)[1]
        pullback = next
    }
    return total
}

@inline(never) func table(_ rows: Int) -> [[Double]] {
    rows == 0 ? [] : table(rows - 1) + [(0..<5).map { Double($0 + rows) / 7 }]
}

// The reverse sweep reads rows that a function without a derivative has made.
public func constantRows(_ x: [Double], _ steps: Int) -> Double {
    var value = x[0]
    for step in 0..<steps {
        let rows = table(4 + step % 2)
        for _ in 0..<2 {
            for row in rows { for j in row.indices { value = sin(value * row[j] + x[j % 3]) } }
        }
    }
    return value
}

// The rows of the copy before a write must not change with those after it.
public func rowsInPlace(_ x: [Double], _ steps: Int) -> Double {
    var m = (0..<3).map { i in x.map { $0 + Double(i) / 4 } }
    for step in 0..<steps {
        let old = m, i = step % 3
        m[i] = (0..<3).map { j in sin((0..<3).reduce(0) { $0 + old[i][$1] * old[$1][j] }) }
        m[(i + 1) % 3][1] *= old[0][0]
    }
    return m.joined().reduce(0) { $0 + $1 * $1 }
}
