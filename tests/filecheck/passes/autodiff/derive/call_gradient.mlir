// RUN: xdsl-opt %s -p differentiation | filecheck %s

func.func @square_in_place(%cell: memref<f64>) -> f64 {
  %x = memref.load %cell[] : memref<f64>
  %square = arith.mulf %x, %x : f64
  memref.store %square, %cell[] : memref<f64>
  func.return %square : f64
}

// The VJP gets a copy of the buffer that it writes, a new shadow, and a seed of one.
// CHECK-LABEL: func.func @main
// CHECK:         %[[COPY:.*]] = memref.alloc()
// CHECK:         memref.copy{{.*}}%cell, %[[COPY]]
// CHECK:         %gradient = memref.alloc()
// CHECK:         %[[ONE:.*]] = arith.constant 1.0
// CHECK-NEXT:    func.call @square_in_place_vjp(%[[COPY]], %gradient, %[[ONE]])
// CHECK-NEXT:    memref.dealloc %[[COPY]]
// CHECK-NEXT:    func.return %gradient
func.func @main(%cell: memref<f64>) -> memref<f64> {
  %value, %gradient = ad.gradient @square_in_place(%cell) wrt [0] : (memref<f64>) -> (f64, memref<f64>)
  func.return %gradient : memref<f64>
}
