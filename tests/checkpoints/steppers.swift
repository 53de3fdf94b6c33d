// Each function takes four numbers and a count of steps.
import Foundation

func total(_ u: [Double]) -> Double {
    var sum: Double = 0
    for (i, value) in u.enumerated() { sum += value * value * Double(i + 1) }
    return sum
}

public func inPlace(_ x: [Double], _ steps: Int) -> Double {
    var u = x
    for _ in 0..<steps {
        for i in 1..<u.count { u[i] += 0.05 * sin(u[i - 1] * u[i]) }
    }
    return total(u)
}

@inline(never)
func advance(_ u: [Double], by rates: [Double]) -> [Double] {
    u.indices.map { u[$0] + 0.05 * cos(rates[$0] * u[($0 + 1) % u.count]) }
}

public func replaced(_ x: [Double], _ steps: Int) -> Double {
    var (previous, u) = (x, x)
    var history: [[Double]] = []
    for step in 0..<steps {
        (previous, u) = (u, advance(u, by: previous))
        if step % 7 == 3 { history.append(u) }
        if step % 5 == 0 { u[0] *= 0.9 }
    }
    return history.reduce(total(u)) { $0 + $1[1] * previous[0] }
}

struct Particle {
    var position: Double
    var velocity: Double
    var hits = 0
}

public func untilSettled(_ x: [Double], _ steps: Int) -> Double {
    var particles = x.map { Particle(position: $0, velocity: $0 * $0) }
    var time = 0
    search: while true {
        time += 1
        for i in particles.indices {
            particles[i].velocity -= 0.3 * sin(particles[i].position)
            particles[i].position += 0.3 * particles[i].velocity
            if particles[i].position < 0 { particles[i].hits += 1 }
            if particles[i].hits > 2 * steps { return particles[i].velocity }
            if time > steps { break search }
        }
        if time % 3 == 0 { continue }
        particles[0].velocity *= 0.99
    }
    return total(particles.map(\.position))
}

public func grid(_ x: [Double], _ steps: Int) -> Double {
    var u = [[Double]](repeating: x, count: 4)
    var next = u
    for _ in 0..<steps {
        for i in u.indices {
            for j in x.indices {
                next[i][j] = 0.8 * u[i][j] + 0.2 * sin(u[(i + 1) % 4][j] * u[i][(i + j) % x.count])
            }
        }
        swap(&u, &next)
    }
    return total(u.map(total))
}

final class Link {
    var value: Double
    var next: Link?
    init(_ value: Double, next: Link?) { (self.value, self.next) = (value, next) }
}

final class Simulator {
    var rates: [Double]
    var chain: Link
    init(_ x: [Double]) { (rates, chain) = (x, Link(x[0], next: Link(x[1], next: nil))) }

    func step(_ time: Int) {
        let older = chain.next!
        chain.next = nil
        chain = Link(sin(chain.value + rates[time % rates.count] * older.value), next: chain)
        rates[0] += 0.01 * chain.value
    }
}

public func objects(_ x: [Double], _ steps: Int) -> Double {
    let simulator = Simulator(x)
    let first = simulator.chain
    for time in 0..<steps { simulator.step(time) }
    simulator.rates[1] *= 2
    return simulator.chain.value * first.value + total(simulator.rates)
}

nonisolated(unsafe) var level: Double = 0
nonisolated(unsafe) var memory: [Double] = []

public func capturedAndGlobal(_ x: [Double], _ steps: Int) -> Double {
    (level, memory) = (x[0], x)
    var charge = x[1]
    let actions: [() -> Void] = [
        { charge = sin(charge + level) },
        { level = cos(level * charge) + 0.1 * memory[2] },
        { memory[2] += 0.1 * charge * level },
    ]
    for step in 0..<steps { actions[step % 3]() }
    return charge * level + total(memory)
}

public func shortThenLong(_ x: [Double], _ steps: Int) -> Double {
    var u = x
    for round in 0..<min(steps, 3) {
        var (y, count) = (u[round], 0)
        repeat {
            y = sin(y) + 0.1 * u[count % u.count]
            count += 1
        } while count < steps
        u[round + 1] = y
    }
    return total(u)
}

func minor(_ x: [Double], columns: [Int]) -> Double {
    if columns.isEmpty { return 1 }
    var sum: Double = 0
    for column in columns {
        let entry = sin(x[column % x.count] * Double(columns.count))
        sum += entry * minor(x, columns: columns.filter { $0 != column })
    }
    return sum
}

public func tree(_ x: [Double], _ steps: Int) -> Double { minor(x, columns: Array(0..<min(steps, 5))) }

func mix(_ u: inout [Double], _ range: Range<Int>) -> [Double] {
    if range.count > 1 { return divide(&u, range) }
    let i = range.lowerBound % u.count
    u[i] = sin(u[i] + u[(i + 1) % u.count])
    return [u[i], 0.5]
}

func divide(_ u: inout [Double], _ range: Range<Int>) -> [Double] {
    let middle = range.lowerBound + (range.count + 2) / 3
    let left = mix(&u, range.lowerBound..<middle)
    u[0] *= cos(left[0])
    var right = mix(&u, middle..<range.upperBound)
    right[1] = sin(right[1] + left[0] * left[1])
    return right
}

public func mutual(_ x: [Double], _ steps: Int) -> Double {
    var u = x
    return total(mix(&u, 0..<steps + 1)) + total(u)
}

// A short call comes before each long one.
func towers(_ u: inout [Double], _ count: Int) {
    guard count > 1 else { return u[1] = sin(u[0] * u[1] + u[2]) }
    towers(&u, 1)
    towers(&u, count / 2)
    for part in stride(from: 1, through: count / 2, by: max(1, count / 2 - 1)) { towers(&u, part) }
}

public func uneven(_ x: [Double], _ steps: Int) -> Double {
    var u = x
    towers(&u, steps)
    return total(u)
}

func relax(_ u: inout [Double], _ left: Int) {
    guard left > 0 else { return }
    for i in 1..<u.count { u[i] += 0.05 * sin(u[i - 1] * u[i]) }
    relax(&u, left - 1)
}

public func tail(_ x: [Double], _ steps: Int) -> Double {
    var u = x
    relax(&u, steps)
    return total(u)
}

// It works before and after its call, and has two ways not to make it.
func sweep(_ u: inout [Double], rates: [Double], _ left: Int, _ gain: Double) -> Double {
    if left == 0 { return gain * u[0] }
    for i in u.indices { u[i] += 0.05 * cos(gain * u[i] * rates[i]) }
    let (kept, pair) = (u[1], [u[0], gain])
    var sum = kept
    if kept < 1e6 { sum = sin(sweep(&u, rates: rates, left - 1, cos(gain + kept)) + pair[left % 2]) }
    for i in u.indices { u[i] -= 0.01 * sin(u[i] * kept + sum) }
    return sum
}

public func downAndUp(_ x: [Double], _ steps: Int) -> Double {
    var u = x
    return sweep(&u, rates: x, steps, x[2]) + total(u)
}
