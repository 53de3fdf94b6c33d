// RUN: xdsl-opt %s --split-input-file --verify-diagnostics | filecheck %s

// CHECK: ad.contract %a, %b into %c batch 1 {tangent = "rhs", add = {marks}} : memref<2x3x4xf32>, memref<2x4x?xf32>, memref<2x3x5xf32>
func.func @batched(%a: memref<2x3x4xf32>, %b: memref<2x4x?xf32>, %c: memref<2x3x5xf32>) {
  ad.contract %a, %b into %c batch 1 {tangent = "rhs", add = {marks}} : memref<2x3x4xf32>, memref<2x4x?xf32>, memref<2x3x5xf32>
  func.return
}

// -----

// CHECK: the extents of a loop must agree, and not be zero
func.func @extents(%a: memref<3x4xf32>, %c: memref<3x4xf32>) {
  ad.contract %a, %a into %c batch 0 : memref<3x4xf32>, memref<3x4xf32>, memref<3x4xf32>
  func.return
}

// -----

// CHECK: the ranks do not fit a batch, rows, columns and terms
func.func @ranks(%a: memref<3x3xf32>, %c: memref<3xf32>) {
  ad.contract %a, %a into %c batch 0 : memref<3x3xf32>, memref<3x3xf32>, memref<3xf32>
  func.return
}

// -----

// CHECK: overlapping sums are neither ordered nor overwritten
func.func @overlapping(%a: memref<3x3xf32>, %c: memref<3x3xf32>) {
  ad.contract %a, %a into %c batch 0 {ordered, overlapping = array<i64: 0>} : memref<3x3xf32>, memref<3x3xf32>, memref<3x3xf32>
  func.return
}
