// RUN: xdsl-opt %s -p 'ad-block-contractions{threads=2}' | filecheck %s
// RUN: xdsl-opt %s -p 'ad-block-contractions{vector_bits=512 registers=32}' | filecheck %s --check-prefix WIDE
// RUN: xdsl-opt %s -p ad-lower-to-llvm | filecheck %s --check-prefix LOWERED
// RUN: xdsl-opt %s -p ad-lower-to-upstream | filecheck %s --check-prefix LOWERED

// Products of other sizes and layouts share the routines. Only the large one is worth threads.
// CHECK-LABEL: @products
// CHECK:       func.call @ad.multiply(
// CHECK:       ad.fork 2 times @ad.multiply(
// CHECK:       func.func private @ad.multiply_block(
// CHECK-COUNT-6: arith.mulf {{.*}} fastmath<contract> : vector<16xf32>
// CHECK:       func.func private @ad.multiply(
// CHECK-NOT:   func.func

// With twice the registers, a tile is four vectors wide if the result has the columns for it.
// WIDE-COUNT-6: arith.mulf {{.*}} : vector<32xf32>
// WIDE-COUNT-6: arith.mulf {{.*}} : vector<64xf32>

// LOWERED-NOT: ad.contract
// LOWERED:     @products
// LOWERED-NOT: ad.contract
func.func @products(%small: memref<32x32xf32>, %sums: memref<32x32xf32>, %turned: memref<4x128x128xf32, strided<[16384, 1, 128]>>, %large: memref<4x128x128xf32>) {
  ad.contract %small, %small into %sums batch 0 : memref<32x32xf32>, memref<32x32xf32>, memref<32x32xf32>
  ad.contract %turned, %turned into %large batch 1 {overwrites} : memref<4x128x128xf32, strided<[16384, 1, 128]>>, memref<4x128x128xf32, strided<[16384, 1, 128]>>, memref<4x128x128xf32>
  func.return
}
