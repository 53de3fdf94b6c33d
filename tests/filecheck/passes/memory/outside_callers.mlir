// RUN: xdsl-opt %s -p ad-lower-structured | filecheck %s

!m = memref<2x2xf64>
func.func @open(%a: !m, %b: !m) {
  linalg.matmul ins(%a, %a : !m, !m) outs(%b : !m)
  return
}
// CHECK-LABEL: func.func @open
// CHECK:         cf.assert %{{.*}}, "an output overlaps another operand
// CHECK:         scf.for

func.func @promised(%a: !m, %b: !m {llvm.noalias}) {
  linalg.matmul ins(%a, %a : !m, !m) outs(%b : !m)
  return
}
// CHECK-LABEL: func.func @promised
// CHECK-NOT:     cf.assert
