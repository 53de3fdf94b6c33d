// RUN: xdsl-opt %s --split-input-file -p ad-allow-speculation | filecheck %s

// One derivative of a function without side effects can be run again if it gives a NaN.
// CHECK:      builtin.module attributes {ad.may_speculate} {
// CHECK-NEXT: @pure
func.func private @pure(%x: f64) -> f64 {
  %y = math.sqrt %x : f64
  func.return %y : f64
}
func.func @main(%x: f64) -> f64 {
  %slope = ad.gradient @pure(%x) wrt [0] of [0] : (f64) -> (f64)
  func.return %slope : f64
}

// -----

// A second run would count twice.
// CHECK:      builtin.module {
// CHECK-NEXT: sym_name = "calls"
memref.global "private" @calls : memref<f64> = dense<0.0>
func.func private @counting(%x: f64) -> f64 {
  %calls = memref.get_global @calls : memref<f64>
  %before = memref.load %calls[] : memref<f64>
  %one = arith.constant 1.0 : f64
  %after = arith.addf %before, %one : f64
  memref.store %after, %calls[] : memref<f64>
  func.return %x : f64
}
func.func @main(%x: f64) -> f64 {
  %slope = ad.gradient @counting(%x) wrt [0] of [0] : (f64) -> (f64)
  func.return %slope : f64
}

// -----

// The code around an inner derivative could hide its NaN, so even a mark that is there goes.
// CHECK:      builtin.module {
// CHECK-NEXT: @inner
builtin.module attributes {ad.may_speculate} {
  func.func private @inner(%x: f64) -> f64 {
    %y = math.sqrt %x : f64
    func.return %y : f64
  }
  func.func private @outer(%x: f64) -> f64 {
    %slope = ad.gradient @inner(%x) wrt [0] of [0] : (f64) -> (f64)
    func.return %slope : f64
  }
  func.func @main(%x: f64) -> f64 {
    %curvature = ad.gradient @outer(%x) wrt [0] of [0] : (f64) -> (f64)
    func.return %curvature : f64
  }
}
