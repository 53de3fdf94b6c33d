// The cost of running a reservoir that spills when full and rations when low.
import _Differentiation

@_silgen_name("kernel")
@differentiable(reverse, wrt: (release, capacity))
public func kernel(_ release: Double, _ capacity: Double, _ rain: [Double]) -> Double {
  var level = 0.5 * capacity
  var cost = 0.0
  for day in 0..<rain.count {
    level = 0.999 * level + 0.5 + rain[day]
    if level > capacity {
      cost += level - capacity
      level = capacity
    }
    var supplied = release
    if level < 0.3 * capacity {
      supplied = release * level / (0.3 * capacity)
    }
    level -= supplied
    cost += (0.6 - supplied) * (0.6 - supplied)
  }
  return cost
}
