// The sum of 100 (x[i] - x[i-1]^2)^2 + (1 - x[i-1])^2, which is least where every x[i] is 1.
func.func @rosenbrock(%x: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  %hundred = arith.constant 100.0 : f64
  %n = memref.dim %x, %c0 : memref<?xf64>
  %total = scf.for %i = %c1 to %n step %c1 iter_args(%sum = %zero) -> (f64) {
    %before = arith.subi %i, %c1 : index
    %a = memref.load %x[%before] : memref<?xf64>
    %b = memref.load %x[%i] : memref<?xf64>
    %square = arith.mulf %a, %a : f64
    %gap = arith.subf %b, %square : f64
    %gap2 = arith.mulf %gap, %gap : f64
    %valley = arith.mulf %hundred, %gap2 : f64
    %miss = arith.subf %one, %a : f64
    %miss2 = arith.mulf %miss, %miss : f64
    %term = arith.addf %valley, %miss2 : f64
    %next = arith.addf %sum, %term : f64
    scf.yield %next : f64
  }
  return %total : f64
}
