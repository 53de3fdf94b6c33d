// RUN: xdsl-opt %s -p ad-fuse-tensors --split-input-file | xdsl-opt --split-input-file | filecheck %s --check-prefix EARLY
// RUN: xdsl-opt %s -p 'ad-fuse-tensors{final=true}' --split-input-file | xdsl-opt --split-input-file | filecheck %s

// A fill, a transposition and a chain of elementwise ops become one generic.
func.func @chain(%x: tensor<4x8xf64>, %y: tensor<8x4xf64>, %k: f64) -> tensor<8x4xf64> {
  %empty = tensor.empty() : tensor<8x4xf64>
  %ks = linalg.fill ins(%k : f64) outs(%empty : tensor<8x4xf64>) -> tensor<8x4xf64>
  %t = linalg.transpose ins(%x : tensor<4x8xf64>) outs(%empty : tensor<8x4xf64>) permutation = [1, 0]
  %p = arith.mulf %t, %ks : tensor<8x4xf64>
  %s = arith.addf %p, %y : tensor<8x4xf64>
  return %s : tensor<8x4xf64>
}
// EARLY-LABEL: @chain
// EARLY:       linalg.generic {{.*}}(d1, d0){{.*}} ins(%x, %y :
// EARLY-NOT:   linalg.generic
// EARLY:       func.return
// CHECK-LABEL: @chain
// CHECK-NEXT:  tensor.empty
// CHECK-NEXT:  linalg.generic {{.*}}(d1, d0){{.*}} ins(%x, %y :
// CHECK-NEXT:  ^bb0
// CHECK-NEXT:  arith.mulf %{{.*}}, %k
// CHECK-NEXT:  arith.addf
// CHECK-NEXT:  linalg.yield
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return

// -----

// An exponential is computed once. Its readers join it only if no derivative is to come.
func.func @siblings(%x: tensor<64xf64>, %start: tensor<f64>) -> (tensor<64xf64>, tensor<f64>) {
  %e = math.exp %x : tensor<64xf64>
  %p = arith.mulf %e, %x : tensor<64xf64>
  %sum = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%x : tensor<64xf64>) outs(%start : tensor<f64>) {
  ^bb0(%a: f64, %total: f64):
    %again = math.exp %a : f64
    %new = arith.addf %total, %again : f64
    linalg.yield %new : f64
  } -> tensor<f64>
  return %p, %sum : tensor<64xf64>, tensor<f64>
}
// EARLY-LABEL: @siblings
// EARLY:       math.exp
// EARLY:       linalg.generic
// EARLY-NOT:   math.exp
// EARLY:       linalg.generic
// EARLY-NOT:   math.exp
// EARLY:       func.return
// CHECK-LABEL: @siblings
// CHECK:       linalg.generic
// CHECK-NEXT:  ^bb0
// CHECK-NEXT:  math.exp
// CHECK-NEXT:  arith.mulf
// CHECK-NEXT:  arith.addf
// CHECK-NEXT:  linalg.yield %{{.*}}, %{{.*}} : f64, f64
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return

// -----

// A contraction takes in the transpositions before and after it, but no arithmetic.
func.func @product(%a: tensor<4x8xf32>, %b: tensor<8x16xf32>) -> tensor<16x4xf32> {
  %zero = arith.constant 0.0 : f32
  %minus = arith.negf %a : tensor<4x8xf32>
  %blank = tensor.empty() : tensor<4x16xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%blank : tensor<4x16xf32>) -> tensor<4x16xf32>
  %c = linalg.matmul ins(%minus, %b : tensor<4x8xf32>, tensor<8x16xf32>) outs(%zeros : tensor<4x16xf32>) -> tensor<4x16xf32>
  %empty = tensor.empty() : tensor<16x4xf32>
  %t = linalg.transpose ins(%c : tensor<4x16xf32>) outs(%empty : tensor<16x4xf32>) permutation = [1, 0]
  return %t : tensor<16x4xf32>
}
// CHECK-LABEL: @product
// CHECK:       arith.negf
// CHECK:       linalg.fill {{.*}} -> tensor<16x4xf32>
// CHECK-NEXT:  %[[C:.*]] = linalg.generic {{.*}} -> (d1, d0)>]
// CHECK-NEXT:  ^bb0
// CHECK-NEXT:  arith.mulf
// CHECK-NEXT:  arith.addf
// CHECK:       func.return %[[C]]

// -----

// The terms of a maximum are computed once, so that one of them is sure to attain it.
func.func @maximum(%x: tensor<64xf64>, %start: tensor<f64>) -> tensor<64xi1> {
  %p = arith.mulf %x, %x : tensor<64xf64>
  %top = linalg.reduce ins(%p : tensor<64xf64>) outs(%start : tensor<f64>) dimensions = [0]
    (%a: f64, %best: f64) {
      %new = arith.maximumf %best, %a : f64
      linalg.yield %new : f64
    }
  %empty = tensor.empty() : tensor<64xi1>
  %wins = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%p, %top : tensor<64xf64>, tensor<f64>) outs(%empty : tensor<64xi1>) {
  ^bb0(%a: f64, %best: f64, %old: i1):
    %same = arith.cmpf oeq, %a, %best : f64
    linalg.yield %same : i1
  } -> tensor<64xi1>
  return %wins : tensor<64xi1>
}
// CHECK-LABEL: @maximum
// CHECK:       arith.mulf
// CHECK-NOT:   arith.mulf
// CHECK:       func.return

// -----

// Extents that are not known are still compared.
func.func @dynamic(%x: tensor<?xf64>, %y: tensor<?xf64>) -> tensor<?xf64> {
  %s = math.sin %x : tensor<?xf64>
  %p = arith.mulf %s, %y : tensor<?xf64>
  return %p : tensor<?xf64>
}
// CHECK-LABEL: @dynamic
// CHECK:       cf.assert %{{.*}}, "the shapes of the operands do not agree"
// CHECK:       linalg.generic {{.*}} ins(%x, %y :
// CHECK-NOT:   linalg.generic
// CHECK:       func.return

// -----

// Adjoints of two halves are written in their places, and nothing is cleared or added.
func.func @halves(%g: tensor<8xf64>) -> tensor<16xf64> {
  %zeros = ad.zero : tensor<16xf64>
  %sin = math.sin %g : tensor<8xf64>
  %low = tensor.extract_slice %zeros[0] [8] [1] : tensor<16xf64> to tensor<8xf64>
  %first = ad.add %low, %sin : tensor<8xf64>
  %half = tensor.insert_slice %first into %zeros[0] [8] [1] : tensor<8xf64> into tensor<16xf64>
  %high = tensor.extract_slice %half[8] [8] [1] : tensor<16xf64> to tensor<8xf64>
  %second = ad.add %high, %g : tensor<8xf64>
  %all = tensor.insert_slice %second into %half[8] [8] [1] : tensor<8xf64> into tensor<16xf64>
  return %all : tensor<16xf64>
}
// CHECK-LABEL: @halves
// CHECK-NOT:   linalg.fill
// CHECK:       %[[LOW:.*]] = tensor.extract_slice
// CHECK-NEXT:  linalg.generic {{.*}} outs(%[[LOW]] :
// CHECK-NOT:   ad.add
// CHECK:       tensor.insert_slice %g

// -----

// A scatter takes in the ops that make its terms, and drops a tensor that it clears for nothing.
func.func @scatter(%x: tensor<64xf64>, %places: tensor<64xindex>, %sums: tensor<8xf64>) -> tensor<8xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f64
  %terms = arith.mulf %x, %x : tensor<64xf64>
  %cleared, %result = scf.for %i = %c0 to %c64 step %c1 iter_args(%from = %terms, %into = %sums) -> (tensor<64xf64>, tensor<8xf64>) {
    %term = tensor.extract %from[%i] : tensor<64xf64>
    %taken = tensor.insert %zero into %from[%i] : tensor<64xf64>
    %place = tensor.extract %places[%i] : tensor<64xindex>
    %old = tensor.extract %into[%place] : tensor<8xf64>
    %new = arith.addf %old, %term : f64
    %added = tensor.insert %new into %into[%place] : tensor<8xf64>
    scf.yield %taken, %added : tensor<64xf64>, tensor<8xf64>
  }
  return %result : tensor<8xf64>
}
// CHECK-LABEL: @scatter
// CHECK-NOT:   linalg.generic
// CHECK:       scf.for {{.*}} = %sums) -> (tensor<8xf64>)
// CHECK:       arith.mulf
// CHECK-NEXT:  arith.addf
// CHECK-NEXT:  tensor.insert
// CHECK-NEXT:  scf.yield
