// RUN: xdsl-opt %s -p 'ad-lower-structured{kernels=true fastmath=true},cse,dce' --split-input-file | xdsl-opt --split-input-file | filecheck %s

// Each row is summed and then centred. The two outer axes share a loop, and one sum is kept at once.
func.func @rows(%x: tensor<4x8x64xf64>) -> tensor<4x8x64xf64> {
  %zero = arith.constant 0.0 : f64
  %blank = tensor.empty() : tensor<4x8xf64>
  %zeros = linalg.fill ins(%zero : f64) outs(%blank : tensor<4x8xf64>) -> tensor<4x8xf64>
  %sums = linalg.reduce ins(%x : tensor<4x8x64xf64>) outs(%zeros : tensor<4x8xf64>) dimensions = [2]
    (%a: f64, %total: f64) {
      %new = arith.addf %total, %a : f64
      linalg.yield %new : f64
    }
  %empty = tensor.empty() : tensor<4x8x64xf64>
  %y = linalg.generic {indexing_maps = [affine_map<(h, i, j) -> (h, i, j)>, affine_map<(h, i, j) -> (h, i)>, affine_map<(h, i, j) -> (h, i, j)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%x, %sums : tensor<4x8x64xf64>, tensor<4x8xf64>) outs(%empty : tensor<4x8x64xf64>) {
  ^bb0(%a: f64, %sum: f64, %old: f64):
    %new = arith.subf %a, %sum : f64
    linalg.yield %new : f64
  } -> tensor<4x8x64xf64>
  return %y : tensor<4x8x64xf64>
}
// CHECK-LABEL: func.func @rows
// CHECK-NEXT:    %[[Y:.*]] = memref.alloc() : memref<4x8x64xf64>
// CHECK-NEXT:    func.call @kernel(%x, %[[Y]])
// CHECK-NEXT:    func.return %[[Y]]
// CHECK-LABEL: func.func private @kernel
// CHECK:         %[[ROWS:.*]] = arith.constant 32 : index
// CHECK:         scf.for %{{.*}} to %[[ROWS]]
// CHECK-NEXT:      memref.alloc() : memref<1xf64>
// CHECK:           scf.for
// CHECK:             arith.addf
// CHECK:           scf.for
// CHECK:             arith.subf
// CHECK:           memref.dealloc
// CHECK-NEXT:    } {ad.tuned}

// -----

// Equal kernels are one function. They read the slices where they are, and write over what dies.
func.func @layers(%x: tensor<64xf32>, %w: tensor<2x64xf32>) -> tensor<64xf32> {
  %start = math.sin %x : tensor<64xf32>
  func.call @between() : () -> ()
  %w0 = tensor.extract_slice %w[0, 0] [1, 64] [1, 1] : tensor<2x64xf32> to tensor<64xf32>
  %first = arith.mulf %start, %w0 : tensor<64xf32>
  %w1 = tensor.extract_slice %w[1, 0] [1, 64] [1, 1] : tensor<2x64xf32> to tensor<64xf32>
  %second = arith.mulf %first, %w1 : tensor<64xf32>
  return %second : tensor<64xf32>
}
func.func private @between()
// CHECK-LABEL: func.func @layers
// CHECK:         %[[X:.*]] = memref.alloc
// CHECK-NOT:     memref.copy
// CHECK:         %[[W0:.*]] = memref.subview %w
// CHECK:         func.call @kernel(%[[X]], %[[W0]])
// CHECK:         %[[W1:.*]] = memref.subview %w
// CHECK:         func.call @kernel(%[[X]], %[[W1]])
// CHECK:         func.return %[[X]]

// -----

// A slice that goes back where it came from is changed in place.
func.func @window(%x: tensor<16xf64>, %at: index) -> tensor<16xf64> {
  %y = math.sin %x : tensor<16xf64>
  %part = tensor.extract_slice %y[%at] [4] [1] : tensor<16xf64> to tensor<4xf64>
  %new = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%part : tensor<4xf64>) {
  ^bb0(%old: f64):
    %minus = arith.negf %old : f64
    linalg.yield %minus : f64
  } -> tensor<4xf64>
  %z = tensor.insert_slice %new into %y[%at] [4] [1] : tensor<4xf64> into tensor<16xf64>
  return %z : tensor<16xf64>
}
// CHECK-LABEL: func.func @window
// CHECK:         %[[Y:.*]] = memref.alloc
// CHECK-NOT:     memref.alloc
// CHECK:         %[[PART:.*]] = memref.subview %[[Y]][%at]
// CHECK:         memref.store %{{.*}}, %[[PART]]
// CHECK-NOT:     memref.copy
// CHECK:         func.return %[[Y]]
