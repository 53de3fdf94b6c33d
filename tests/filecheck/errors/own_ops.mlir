// One of our ops is enough, without a pass or a frontend of ours.

func.func @undefined(%x: f64) -> f64 {
  %y = ad.stop_gradient %w : f64
  return %y : f64
}

// -----

func.func @nowhere() {
  cf.br ^exit
}

// -----

func.func @mistyped(%x: f64) -> f32 {
  return %x : f64
}

// RUN: not xdsl-opt %s --split-input-file --parsing-diagnostics 2> %t.err | filecheck %s --match-full-lines --strict-whitespace
// RUN: filecheck %s --match-full-lines --strict-whitespace --check-prefix=VERIFY < %t.err
// RUN: grep -c '' %t.err | grep -x 3

// CHECK:{{.*}}own_ops.mlir:4:25: error: %w is not defined
// CHECK-NEXT:  %y = ad.stop_gradient %w : f64
// CHECK-NEXT:                        ^
// CHECK-NEXT:// --{{-+}}
// CHECK-NEXT:{{.*}}own_ops.mlir:11:9: error: there is no block ^exit
// CHECK-NEXT:  cf.br ^exit
// CHECK-NEXT:        ^
// CHECK-NEXT:// --{{-+}}
// CHECK-NOT:{{.+}}

// VERIFY:{{.*}}own_ops.mlir:17:3: error: invalid func.return: {{.*}}
// VERIFY-NEXT:  return %x : f64
// VERIFY-NEXT:  ^
