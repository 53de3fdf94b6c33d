// RUN: xdsl-opt %s --split-input-file -p ad-batch | filecheck %s

// A product with a vector becomes one with a matrix. What the items share runs before the chunks.

func.func private @layer(%m: tensor<4x3xf64>, %x: tensor<3xf64>) -> tensor<4xf64> {
  %zeros = ad.zero : tensor<4xf64>
  %e = math.exp %m : tensor<4x3xf64>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%e, %x : tensor<4x3xf64>, tensor<3xf64>) outs(%zeros : tensor<4xf64>) {
  ^bb0(%a: f64, %b: f64, %sum: f64):
    %p = arith.mulf %a, %b : f64
    %next = arith.addf %sum, %p : f64
    linalg.yield %next : f64
  } -> tensor<4xf64>
  return %y : tensor<4xf64>
}

// CHECK-LABEL: func.func @products
// CHECK:         math.exp
// CHECK:         scf.for
// CHECK-NOT:       math.exp
// CHECK:           iterator_types = ["parallel", "reduction", "parallel"]} ins({{.*}} : tensor<4x3xf64>, tensor<3x?xf64>) outs({{.*}} : tensor<4x?xf64>)
// CHECK:           tensor.insert_slice {{.*}} : tensor<?x4xf64> into tensor<?x4xf64>
func.func @products(%m: tensor<4x3xf64>, %xs: tensor<?x3xf64>) -> tensor<?x4xf64> {
  %ys = ad.batch @layer(%m, %xs) axes [-1, 0] : (tensor<4x3xf64>, tensor<?x3xf64>) -> (tensor<?x4xf64>)
  return %ys : tensor<?x4xf64>
}

// Its matrix is a copy: no sum is left.
// CHECK-LABEL: func.func @matrix
// CHECK-NOT:     "reduction"
// CHECK:         func.return
func.func @matrix(%m: tensor<4x3xf64>) -> tensor<4x3xf64> {
  %matrix = ad.matrix @layer(%m) : (tensor<4x3xf64>) -> (tensor<4x3xf64>)
  return %matrix : tensor<4x3xf64>
}

// -----

// Each difference reads two neighbours, so two directions serve for all hundred.

func.func private @differences(%x: tensor<100xf64>) -> tensor<99xf64> {
  %left = tensor.extract_slice %x[0] [99] [1] : tensor<100xf64> to tensor<99xf64>
  %right = tensor.extract_slice %x[1] [99] [1] : tensor<100xf64> to tensor<99xf64>
  %y = arith.subf %right, %left : tensor<99xf64>
  return %y : tensor<99xf64>
}

// CHECK-LABEL: func.func @band
// CHECK:         tensor.extract_slice {{.*}}[0, 1] [2, 99] [1, 1] : tensor<2x100xf64> to tensor<2x99xf64>
// CHECK:         ad.zero : tensor<100x99xf64>
func.func @band() -> tensor<100x99xf64> {
  %matrix = ad.matrix transposed @differences() : () -> (tensor<100x99xf64>)
  return %matrix : tensor<100x99xf64>
}

// -----

// A loop that all items share carries them together. A branch that they do not is taken by each.

func.func private @orbit(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%p = %x) -> (f64) {
    %next = math.sin %p : f64
    scf.yield %next : f64
  }
  %grew = arith.cmpf ogt, %y, %x : f64
  %z = scf.if %grew -> (f64) {
    scf.yield %y : f64
  } else {
    scf.yield %x : f64
  }
  return %z : f64
}

// CHECK-LABEL: func.func @control
// CHECK:         scf.for {{.*}} to %n {{.*}} -> (tensor<5xf64>)
// CHECK:           linalg.generic
// CHECK:             math.sin
// CHECK:         scf.for
// CHECK:           tensor.extract {{.*}} : tensor<5xi1>
// CHECK:           scf.if
func.func @control(%xs: tensor<5xf64>, %n: index) -> tensor<5xf64> {
  %ys = ad.batch @orbit(%xs, %n) axes [0, -1] : (tensor<5xf64>, index) -> (tensor<5xf64>)
  return %ys : tensor<5xf64>
}

// -----

// What varies goes through memory, so the function is called for each item.

func.func private @stored(%x: f64) -> f64 {
  %cell = memref.alloca() : memref<f64>
  memref.store %x, %cell[] : memref<f64>
  %y = memref.load %cell[] : memref<f64>
  return %y : f64
}

// CHECK-LABEL: func.func @memory
// CHECK:         scf.for
// CHECK:           func.call @stored
func.func @memory(%xs: tensor<?xf64>) -> tensor<?xf64> {
  %ys = ad.batch @stored(%xs) axes [0] : (tensor<?xf64>) -> (tensor<?xf64>)
  return %ys : tensor<?xf64>
}
