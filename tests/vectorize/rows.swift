import Foundation

func dot(_ a: [Double], _ b: [Double]) -> Double {
    zip(a, b).reduce(0) { $0 + $1.0 * $1.1 }
}

func squaredDistance(_ a: [Double], _ b: [Double]) -> Double {
    zip(a, b).reduce(0) { $0 + ($1.0 - $1.1) * ($1.0 - $1.1) }
}

public func nearest(_ a: [[Double]], _ b: [[Double]]) -> Double {
    a.reduce(0) { cost, p in cost + b.map { squaredDistance(p, $0) }.min()! }
}

public func layer(_ a: [[Double]], _ b: [[Double]]) -> Double {
    var loss = 0.0
    for x in a {
        let hidden = b.map { max(dot($0, x), 0) }
        loss += dot(hidden, hidden)
    }
    return loss
}

public func indexed(_ a: [[Double]], _ b: [[Double]]) -> Double {
    var total = 0.0
    for i in 0..<a.count {
        for j in 0..<b.count {
            var product = 0.0
            for k in 0..<b[j].count { product += a[i][k] * b[j][k] }
            total += product * product
        }
    }
    return total
}

/// Every row of `m` starts as one array, which `a` holds too.
public func updated(_ a: [[Double]], _ b: [[Double]]) -> Double {
    var m = [[Double]](repeating: a.first ?? [], count: b.count)
    for i in m.indices {
        for j in 0..<min(m[i].count, b[i].count) { m[i][j] += m[0][j] * b[i][j] + a[0][j] }
    }
    return m.reduce(0) { $0 + dot($1, $1) }
}

/// Three terms for each row, in order, one of them under a condition.
public func penalized(_ a: [[Double]], _ b: [[Double]]) -> Double {
    var loss = 0.0
    for x in a {
        let fit = b.reduce(0) { $0 + dot($1, x) - squaredDistance($1, x) }
        loss = loss + fit - dot(x, x)
        if fit < -20 { loss += fit * fit }
    }
    return loss
}
