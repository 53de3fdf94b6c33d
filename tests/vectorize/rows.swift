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
