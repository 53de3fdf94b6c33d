// RUN: xdsl-opt %s -p 'ad-outline-loops{most_loops=1}' | filecheck %s
// RUN: xdsl-opt %s -p ad-outline-loops | filecheck %s --check-prefix FEW

func.func @two_loops(%x: memref<?xf64> {llvm.noalias}, %n: index, %start: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%state = %start) -> (f64) {
    %next = math.sin %state : f64
    scf.yield %next : f64
  }
  scf.for %i = %c0 to %n step %c1 {
    memref.store %end, %x[%i] : memref<?xf64>
  }
  func.return
}

// CHECK:      %end = func.call @two_loops_loop(%n, %start)
// CHECK-NEXT: func.call @two_loops_loop_1(%n, %end, %x)

// Each new function makes its own constants, and keeps the promises about its arguments.
// CHECK:      func.func private @two_loops_loop({{.*}} attributes {no_inline}
// CHECK-NEXT:   %c0 = arith.constant 0
// CHECK:        math.sin
// CHECK:      func.func private @two_loops_loop_1({{.*}} {llvm.noalias}) attributes {no_inline}
// CHECK:        memref.store

// By default a function may have a hundred.
// FEW-NOT:    func.call
