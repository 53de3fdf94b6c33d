// REQUIRES: mlir-opt
// RUN: xdsl-opt %s -p differentiation,ad-simplify,ad-lower-to-upstream | %mlir-opt --mlir-print-op-generic | xdsl-opt | filecheck %s

// The largest element of tanh(w x), after a few rounds of x = tanh(w x).
func.func private @settle(%w: tensor<2x2xf64>, %x: tensor<2x1xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %zeros = arith.constant dense<0.0> : tensor<2x1xf64>
  %low = arith.constant dense<-1.0> : tensor<f64>
  %last = scf.for %i = %c0 to %c9 step %c1 iter_args(%v = %x) -> (tensor<2x1xf64>) {
    %wv = linalg.matmul ins(%w, %v : tensor<2x2xf64>, tensor<2x1xf64>) outs(%zeros : tensor<2x1xf64>) -> tensor<2x1xf64>
    %next = math.tanh %wv : tensor<2x1xf64>
    scf.yield %next : tensor<2x1xf64>
  }
  %top = linalg.reduce ins(%last : tensor<2x1xf64>) outs(%low : tensor<f64>) dimensions = [0, 1] (%a: f64, %b: f64) {
    %larger = arith.maximumf %a, %b : f64
    linalg.yield %larger : f64
  }
  %r = tensor.extract %top[] : tensor<f64>
  return %r : f64
}

func.func @main(%w: tensor<2x2xf64>, %x: tensor<2x1xf64>) -> (tensor<2x2xf64>, f64) {
  %y, %dw = ad.gradient @settle(%w, %x) wrt [0] : (tensor<2x2xf64>, tensor<2x1xf64>) -> (f64, tensor<2x2xf64>)
  %z, %dz = ad.jvp @settle(%w, %x) wrt [1] of [0] tangents(%x : tensor<2x1xf64>) : (tensor<2x2xf64>, tensor<2x1xf64>) -> (f64, f64)
  return %dw, %dz : tensor<2x2xf64>, f64
}

// CHECK:     func.func @main
// CHECK-NOT: {{[ !]}}ad.
// CHECK:     linalg.generic
// CHECK-NOT: {{[ !]}}ad.
// CHECK:     func.func private @tape_free
