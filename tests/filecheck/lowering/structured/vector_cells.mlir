// RUN: xdsl-opt %s -p ad-lower-structured | filecheck %s

// Each row takes a power of two bytes.
func.func @rows(%m: memref<?xvector<2x3xf32>>, %i: index) -> vector<2x3xf32> {
  %v = memref.load %m[%i] : memref<?xvector<2x3xf32>>
  return %v : vector<2x3xf32>
}
// CHECK-LABEL: func.func @rows(%m: memref<?xvector<8xf32>>, %i: index) -> vector<6xf32>
// CHECK-NEXT:  %[[CELL:.*]] = memref.load %m[%i]
// CHECK-NEXT:  vector.shuffle %[[CELL]], %[[CELL]] [0, 1, 2, 4, 5, 6]

// Narrow lanes share a byte, and a store keeps the padding.
func.func @mask(%m: memref<?xvector<3xi1>>, %i: index, %v: vector<3xi1>) {
  memref.store %v, %m[%i] : memref<?xvector<3xi1>>
  return
}
// CHECK-LABEL: func.func @mask(%m: memref<?xvector<1xi8>>
// CHECK-NEXT:  memref.load %m[%i]
// CHECK-NEXT:  %[[OLD:.*]] = vector.bitcast
// CHECK-NEXT:  vector.shuffle %[[OLD]], %v [8, 9, 10, 3, 4, 5, 6, 7]
// CHECK-NEXT:  vector.bitcast
// CHECK-NEXT:  memref.store
