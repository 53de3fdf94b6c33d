// RUN: xdsl-opt %s -p ad-threads | xdsl-opt | filecheck %s

// Of two loops of known length, only the one with enough work is divided, however plain its body.
func.func @lengths(%x: memref<1000000xf64> {llvm.noalias}, %y: memref<1000000xf64> {llvm.noalias}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %few = arith.constant 1000 : index
  %many = arith.constant 1000000 : index
  scf.for %i = %c0 to %few step %c1 {
    %a = memref.load %x[%i] : memref<1000000xf64>
    %b = math.exp %a : f64
    memref.store %b, %y[%i] : memref<1000000xf64>
  }
  scf.for %i = %c0 to %many step %c1 {
    %a = memref.load %y[%i] : memref<1000000xf64>
    %b = arith.negf %a : f64
    memref.store %b, %x[%i] : memref<1000000xf64>
  }
  return
}
// CHECK-LABEL: func.func @lengths
// CHECK-NOT:     ad.fork
// CHECK:         math.exp
// CHECK:         ad.fork 2 times
// CHECK-NOT:     arith.negf
// CHECK:         func.return
