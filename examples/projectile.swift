import _Differentiation

/// The height of a ball that was thrown upwards, after `steps` hundredths of a second in air.
func height(speed: Double, drag: Double, steps: Int) -> Double {
  var y = 0.0
  var v = speed
  for _ in 0..<steps {
    y += 0.01 * v
    v -= 0.01 * (9.81 + drag * v * abs(v))
  }
  return y
}
