// RUN: xdsl-opt %s --split-input-file -p ad-drop-guards | filecheck %s

// A division becomes a product with the reciprocal, or with NaN if that overflows.
// CHECK:      builtin.module attributes {ad.speculative} {
// CHECK:      %product = ad.scale plain %t by %slope
// CHECK:      arith.divf %{{.*}}, %slope
// CHECK:      %[[RECIPROCAL:.*]] = arith.select
// CHECK-NEXT: %quotient = ad.scale plain %product by %[[RECIPROCAL]]
builtin.module attributes {ad.may_speculate} {
  func.func @loop(%tangent: f64, %slope: f64, %n: index) -> f64 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %end = scf.for %i = %c0 to %n step %c1 iter_args(%t = %tangent) -> (f64) {
      %product = ad.scale %t by %slope : f64
      %quotient = ad.divide %product by %slope : f64
      scf.yield %quotient : f64
    }
    func.return %end : f64
  }
}

// -----

// Without a loop, the guards cost too little to risk compiling twice.
// CHECK:      builtin.module {
// CHECK-NEXT: @straight
// CHECK-NEXT: ad.scale %tangent by %slope : f64
builtin.module attributes {ad.may_speculate} {
  func.func @straight(%tangent: f64, %slope: f64) -> f64 {
    %product = ad.scale %tangent by %slope : f64
    func.return %product : f64
  }
}
