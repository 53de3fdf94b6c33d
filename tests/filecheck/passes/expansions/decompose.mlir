// RUN: xdsl-opt %s -p ad-decompose | filecheck %s

func.func @tiles(%x: tensor<4xf64>, %y: tensor<4xf64>) -> tensor<4xf64> {
  %r = scf.forall (%i) = (0) to (4) step (2) shared_outs(%out = %y) -> (tensor<4xf64>) {
    %part = tensor.extract_slice %x[%i] [2] [1] : tensor<4xf64> to tensor<2xf64>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%i] [2] [1] : tensor<2xf64> into tensor<4xf64>
    }
  }
  return %r : tensor<4xf64>
}
// CHECK-LABEL: @tiles
// CHECK:         scf.for {{.*}} iter_args(%[[OUT:\w+]] = %y)
// CHECK:           %[[NEW:\w+]] = tensor.insert_slice %part into %[[OUT]]
// CHECK-NEXT:      scf.yield %[[NEW]]

func.func @packed(%x: tensor<4x6xf64>, %y: tensor<2x2x3x2xf64>) -> tensor<2x2x3x2xf64> {
  %r = tensor.pack %x inner_dims_pos = [1, 0] inner_tiles = [3, 2] into %y
    : tensor<4x6xf64> -> tensor<2x2x3x2xf64>
  return %r : tensor<2x2x3x2xf64>
}
// CHECK-LABEL: @packed
// CHECK:         tensor.expand_shape %x {{.*}} into tensor<2x2x2x3xf64>
// CHECK:         linalg.generic {{.*}}(d0, d1, d2, d3) -> (d0, d3, d1, d2)

#each = affine_map<(i) -> (i)>
#dot = {indexing_maps = [#each, #each, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
func.func @product(%x: tensor<64xf64>, %start: f64) -> f64 {
  %zero = arith.constant 0 : index
  %v = vector.transfer_read %x[%zero], %start : tensor<64xf64>, vector<64xf64>
  %r = vector.contract #dot %v, %v, %start : vector<64xf64>, vector<64xf64> into f64
  return %r : f64
}
// CHECK-LABEL: @product
// CHECK:         linalg.generic {{.*}} ins(%x, %x : tensor<64xf64>, tensor<64xf64>)
// CHECK-NOT:     vector.

func.func @indices(%i: index) -> i1 {
  %four = index.constant 4
  %tiles = index.ceildivs %i, %four
  %is_few = index.cmp ult(%tiles, %four)
  return %is_few : i1
}
// CHECK-LABEL: @indices
// CHECK-NEXT:    %four = arith.constant 4 : index
// CHECK-NEXT:    %tiles = arith.ceildivsi %i, %four : index
// CHECK-NEXT:    %is_few = arith.cmpi ult, %tiles, %four : index
