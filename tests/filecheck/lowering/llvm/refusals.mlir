// RUN: xdsl-opt %s -f ad-mlir --split-input-file --verify-diagnostics -p ad-lower-to-llvm | filecheck %s

func.func private @mystery(f64) -> f64
func.func @calls(%x: f64) -> f64 {
  %y = func.call @mystery(%x) : (f64) -> f64
  return %y : f64
}
// CHECK: refusals.mlir:5:{{[0-9]+}}: error: 'mystery' has no body, and is not a known C function

// -----

func.func private @sin(f32) -> f32
func.func @calls(%x: f32) -> f32 {
  %y = func.call @sin(%x) : (f32) -> f32
  return %y : f32
}
// CHECK: error: 'sin' has the type (f64) -> f64 in the C library

// -----

func.func @long(%x: vector<5000xf64>) {
  return
}
// CHECK: error: a vector may have 4096 lanes at most

// -----

func.func @half(%x: f16) -> f16 {
  return %x : f16
}
// CHECK: error: cannot compile a value of type 'f16'

// -----

func.func @unknown() {
  "test.op"() : () -> ()
  return
}
// CHECK: error: cannot compile 'test.op' to machine code

// -----

"test.op"() : () -> ()
// CHECK: error: cannot compile 'test.op' outside a function

// -----

llvm.func @switch(%k: i32) {
  "adllvm.switch"(%k) [^done] <{values = array<i64: 3>}> : (i32) -> ()
^done:
  llvm.return
}
// CHECK: expected one value for each case
