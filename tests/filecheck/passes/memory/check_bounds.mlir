// RUN: xdsl-opt %s -p ad-check-bounds | filecheck %s

func.func @accesses(%m: memref<?x3xf64>, %i: index) -> vector<2xf64> {
  %c2 = arith.constant 2 : index
  %x = memref.load %m[%i, %c2] : memref<?x3xf64>
  memref.store %x, %m[%i, %i] {ad.in_bounds} : memref<?x3xf64>
  %v = vector.load %m[%i, %c2] : memref<?x3xf64>, vector<2xf64>
  return %v : vector<2xf64>
}
// A constant index within a fixed extent needs no check.
// CHECK:      %[[ROWS:.*]] = memref.dim %m
// CHECK-NEXT: %[[OK:.*]] = arith.cmpi ult, %i, %[[ROWS]]
// CHECK-NEXT: rt.check %[[OK]], "index out of range"
// CHECK-NEXT: memref.load
// CHECK-NEXT: memref.store
// The last lane of a vector is checked too.
// CHECK:      rt.check
// CHECK:      %[[LAST:.*]] = arith.addi %c2
// CHECK:      arith.cmpi ult, %[[LAST]]
// CHECK-NEXT: rt.check
// CHECK-NEXT: vector.load
