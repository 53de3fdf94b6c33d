// The energy of a signal that has gone through a soft limiter.
func.func @limited(%signal: tensor<?xf64>) -> f64 {
  %soft = demo.softsign %signal : tensor<?xf64>
  %energy = demo.energy %soft
  return %energy : f64
}
