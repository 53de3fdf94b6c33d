// The squared error of the curve p[0] exp(-p[1] t) at the samples (t, y).
func.func @error(%p: memref<2xf64>, %t: memref<?xf64>, %y: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %amplitude = memref.load %p[%c0] : memref<2xf64>
  %rate = memref.load %p[%c1] : memref<2xf64>
  %slope = arith.negf %rate : f64
  %n = memref.dim %t, %c0 : memref<?xf64>
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> (f64) {
    %time = memref.load %t[%i] : memref<?xf64>
    %sample = memref.load %y[%i] : memref<?xf64>
    %exponent = arith.mulf %slope, %time : f64
    %left = math.exp %exponent : f64
    %curve = arith.mulf %amplitude, %left : f64
    %miss = arith.subf %curve, %sample : f64
    %square = arith.mulf %miss, %miss : f64
    %next = arith.addf %sum, %square : f64
    scf.yield %next : f64
  }
  return %total : f64
}
