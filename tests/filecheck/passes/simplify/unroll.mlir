// RUN: xdsl-opt %s -p ad-unroll | filecheck %s

// Each iteration becomes a copy of the body, with its counter as a constant.
// CHECK-LABEL: @short
// CHECK-NOT:   scf.for
// CHECK:       %[[FIRST:[0-9]+]] = arith.constant 0 : i64
// CHECK-NEXT:  rt.store %x, %array[%[[FIRST]]]
// CHECK-NEXT:  %[[SECOND:.*]] = arith.constant 8 : i64
// CHECK-NEXT:  rt.store %x, %array[%[[SECOND]]]
// CHECK-NEXT:  func.return
func.func @short(%array: !rt.ref, %x: f64) {
  %start = arith.constant 0 : i64
  %end = arith.constant 16 : i64
  %stride = arith.constant 8 : i64
  scf.for %offset = %start to %end step %stride : i64 {
    rt.store %x, %array[%offset] : f64
  }
  func.return
}

// Five iterations are too many.
// CHECK-LABEL: @long
// CHECK:       scf.for
func.func @long(%array: !rt.ref, %x: f64) {
  %start = arith.constant 0 : i64
  %end = arith.constant 40 : i64
  %stride = arith.constant 8 : i64
  scf.for %offset = %start to %end step %stride : i64 {
    rt.store %x, %array[%offset] : f64
  }
  func.return
}
