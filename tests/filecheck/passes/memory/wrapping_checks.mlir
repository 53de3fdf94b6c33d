// RUN: xdsl-opt %s -p ad-check-bounds,ad-hoist | filecheck %s

func.func @f(%m: memref<?xf64>, %n: index, %stride: index, %x: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %at = arith.muli %i, %stride : index
    memref.store %x, %m[%at] : memref<?xf64>
  }
  return
}
// The index is in range at both ends, and does not wrap around between them.
// CHECK:      rt.check %{{.*}}, "index out of range"
// CHECK-NEXT: rt.check %{{.*}}, "index out of range"
// CHECK-NEXT: rt.checked smul
// CHECK:      scf.for
// CHECK-NEXT:   arith.muli %i, %stride : index
// CHECK-NEXT:   memref.store
