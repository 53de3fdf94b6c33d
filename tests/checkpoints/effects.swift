// Each function takes four numbers and a count of steps.
import Foundation
import _Differentiation

public func noisy(_ x: [Double], _ steps: Int) -> Double {
    var u = x
    for step in 0..<steps {
        let (gain, shift) = (Double.random(in: 0.9..<1.1), drand48())
        print(step, gain, shift)
        u = u.map { sin(gain * $0 + shift) }
    }
    return u.reduce(0, +)
}

public func logged(_ x: [Double], _ steps: Int, _ path: String) -> Double {
    var u = x
    for step in 0..<steps {
        var text = try! String(contentsOfFile: path, encoding: .utf8)
        text += "."
        try! text.write(toFile: path, atomically: false, encoding: .utf8)
        u[step % 4] = sin(u[(step + 1) % 4] * Double(text.utf8.count))
    }
    return u.reduce(0, +)
}

final class Stage {
    let number: Int
    var value: Double
    init(_ number: Int, _ value: Double) { (self.number, self.value) = (number, value) }
    deinit { print("end", number) }
}

public func mortal(_ x: [Double], _ steps: Int) -> Double {
    var stages = [Stage(-2, x[0]), Stage(-1, x[1])]
    weak var oldest = stages[0]
    for step in 0..<steps {
        let value = sin(stages[0].value + stages[1].value * x[2] + (oldest?.value ?? x[3]))
        stages[step % 2] = Stage(step, value)
    }
    return stages[0].value * stages[1].value
}

func smooth(_ u: [Double]) -> [Double] { u.indices.map { u[$0] * u[($0 + 1) % u.count] } }

@derivative(of: smooth)
func smoothPullback(_ u: [Double]) -> (
    value: [Double], pullback: ([Double].TangentVector) -> [Double].TangentVector
) {
    (smooth(u), { v in
        let n = u.count
        return .init(u.indices.map { v[$0] * u[($0 + 1) % n] + v[($0 + n - 1) % n] * u[($0 + n - 1) % n] })
    })
}

public func registered(_ x: [Double], _ steps: Int) -> Double {
    var u = x
    for step in 0..<steps {
        if step % 3 != 2 {
            let v = smooth(u)
            for i in u.indices { u[i] = cos(v[i] + u[i]) }
        } else {
            u[1] *= u[0]
        }
    }
    return u.reduce(0, +)
}

func potential(_ q: [Double]) -> Double {
    var energy = 0.0
    for i in 0..<withoutDerivative(at: q.count) { energy += cos(q[i] * q[(i + 1) % 4]) }
    return energy
}

public func forces(_ x: [Double], _ steps: Int) -> Double {
    var (q, force) = (x, x)
    for _ in 0..<steps {
        for i in q.indices { q[i] -= 0.1 * force[i] }
        force = gradient(at: q, of: potential).base
        force[0] *= 0.5
    }
    return q.reduce(0, +)
}

@differentiable(reverse, wrt: x)
func orbit(_ x: [Double], _ steps: Int) -> [Double] {
    var u = x
    for step in 0..<steps { u[step % 4] = sin(u[step % 4] + u[(step + 1) % 4] * x[0]) }
    return u
}

/// Two pullbacks are alive at once, and the array changes before they are called.
public func pullbacks(_ x: [Double], _ steps: Int) -> [Double] {
    var u = x
    let (first, back) = valueWithPullback(at: u) { orbit($0, steps) }
    let (_, other) = valueWithPullback(at: first) { orbit($0, steps) }
    u[0] = 100
    _ = back(.init(u))
    return back(other(.init([1, 1, 1, 1]))).base
}

public func twice(_ x: [Double], _ steps: Int) -> Double { orbit(orbit(x, steps), steps).reduce(0, +) }

final class Tally { var (forward, backward) = (0, 0) }

func counted(_ y: Double, in tally: Tally) -> Double { y }

@derivative(of: counted, wrt: y)
func countedPullback(_ y: Double, in tally: Tally) -> (value: Double, pullback: (Double) -> Double) {
    (y, { tally.backward += 1; return $0 })
}

public func tallied(_ x: [Double], _ steps: Int) -> Double {
    let tally = Tally()
    var y = x[0]
    for _ in 0..<steps {
        tally.forward += 1
        y = counted(sin(y * x[1]), in: tally)
    }
    return y
}

public func power(_ x: Double, _ steps: Int) -> Double {
    var y = 1.0
    for _ in 0..<steps { y *= x }
    return y
}

public func layers(_ x: [Double], _ steps: Int) -> Double {
    var weights = (0..<200).map { i in (0..<200).map { j in x[(i + j) % 4] / 200 } }
    var u = weights[0]
    for step in 0..<steps {
        u = weights.map { row in cos(zip(row, u).reduce(0) { $0 + $1.0 * $1.1 }) }
        if step == 4 { for i in weights.indices { weights[i][1] += 1 } }
    }
    return u.reduce(0, +)
}

public func overrun(_ x: [Double], _ steps: Int) -> Double {
    var u = x
    for step in 0..<steps { u = u.map { sin($0 + x[step / 10]) } }
    return u[0]
}
