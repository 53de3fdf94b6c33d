// RUN: xdsl-opt %s -p ad-fold-halos | filecheck %s

func.func @stencil(%u: memref<6xf64>, %zero: index, %one: index, %n: index) {
  %view = memref.subview %u[1] [6] [1] : memref<6xf64> to memref<6xf64, strided<[1], offset: 1>>
  %scratch = memref.alloc() : memref<4xf64, strided<[1], offset: 2>>
  scf.parallel (%i) = (%zero) to (%n) step (%one) {
    %x = memref.load %view[%i] : memref<6xf64, strided<[1], offset: 1>>
    memref.store %x, %scratch[%i] : memref<4xf64, strided<[1], offset: 2>>
  }
  return
}
// CHECK-LABEL: @stencil
// CHECK-NOT:     memref.subview
// CHECK:         %[[AT:\w+]] = arith.addi %i,
// CHECK-NEXT:    memref.load %u[%[[AT]]] : memref<6xf64>
// CHECK:         memref.store %x, {{.*}} : memref<6xf64>

func.func @no_stencil(%u: memref<6xf64>, %i: index) -> f64 {
  %view = memref.subview %u[1] [4] [1] : memref<6xf64> to memref<4xf64, strided<[1], offset: 1>>
  %x = memref.load %view[%i] : memref<4xf64, strided<[1], offset: 1>>
  return %x : f64
}
// CHECK-LABEL: @no_stencil
// CHECK:         memref.load %view[%i]

func.func @branches(%u: memref<6xf64>, %i: index, %x: f64, %again: i1) {
  %view = memref.subview %u[1] [4] [1] : memref<6xf64> to memref<4xf64, strided<[1], offset: 1>>
  cf.br ^loop
^loop:
  memref.store %x, %view[%i] : memref<4xf64, strided<[1], offset: 1>>
  cf.cond_br %again, ^loop, ^end
^end:
  return
}
// CHECK-LABEL: @branches
// CHECK:         memref.store %x, %u[
