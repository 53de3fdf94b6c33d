// RUN: xdsl-opt %s -p ad-lower-structured,cse,dce | filecheck %s

// The innermost loop walks along the rows of %b and %c.
func.func @matmul(%a: memref<2x3xf64>, %b: memref<3x4xf64>, %c: memref<2x4xf64>) {
  linalg.matmul ins(%a, %b : memref<2x3xf64>, memref<3x4xf64>) outs(%c : memref<2x4xf64>)
  return
}
// CHECK-LABEL: func.func @matmul
// CHECK:         scf.for %[[I:[0-9]+]] =
// CHECK-NEXT:      scf.for %[[K:[0-9]+]] =
// CHECK-NEXT:        scf.for %[[J:[0-9]+]] =
// CHECK-NEXT:          memref.load %c[%[[I]], %[[J]]]
// CHECK-NEXT:          memref.load %a[%[[I]], %[[K]]]
// CHECK-NEXT:          memref.load %b[%[[K]], %[[J]]]

// A sum along rows stays in a register, and extents that are not static are compared.
func.func @row_sums(%a: memref<?x?xf64>, %s: memref<?xf64>) {
  linalg.reduce ins(%a : memref<?x?xf64>) outs(%s : memref<?xf64>) dimensions = [1] (%x: f64, %sum: f64) {
    %next = arith.addf %sum, %x : f64
    linalg.yield %next : f64
  }
  return
}
// CHECK-LABEL: func.func @row_sums
// CHECK:         cf.assert {{.*}} "the shapes of the operands do not agree"
// CHECK:         scf.for
// CHECK-NEXT:      %[[START:.*]] = memref.load %s
// CHECK-NEXT:      %[[SUM:.*]] = scf.for {{.*}} iter_args(%{{.*}} = %[[START]])
// CHECK:           memref.store %[[SUM]], %s

func.func @flat(%z: memref<?xcomplex<f32>>, %v: vector<2x3xf32>, %i: index) -> (f32, f32) {
  %w = memref.load %z[%i] : memref<?xcomplex<f32>>
  %im = complex.im %w : complex<f32>
  %x = vector.extract %v[1, 2] : f32 from vector<2x3xf32>
  return %im, %x : f32, f32
}
// CHECK-LABEL: func.func @flat(%z: memref<?xvector<2xf32>>, %v: vector<6xf32>, %i: index)
// CHECK:         vector.extract %w[1] : f32 from vector<2xf32>
// CHECK-NEXT:    vector.extract %v[5] : f32 from vector<6xf32>
