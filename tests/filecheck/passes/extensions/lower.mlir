// RUN: xdsl-opt %s -p 'ad-lower-extensions{check_bounds=true}' | filecheck %s
// RUN: xdsl-opt %s -p 'ad-lower-extensions{keep_rules=true}' | filecheck %s --check-prefix KEEP

// A type is lowered wherever it stands. It stays, with the ops that have partials, for
// `differentiation` to see.
func.func @slope(%angle: !demo.angle) -> f64 {
  %slope = demo.slope %angle
  return %slope : f64
}

// CHECK-LABEL: func.func @slope(%angle: f64) -> f64
// CHECK-NEXT:    [[SLOPE:%.*]] = math.tan %angle : f64
// CHECK-NEXT:    func.return [[SLOPE]]

// KEEP-LABEL: func.func @slope(%angle: !demo.angle) -> f64
// KEEP-NEXT:    demo.slope %angle

// The `expand` of a rule serves as a lowering, and need not wait for `differentiation`.
func.func @repeat(%count: index, %start: f64) -> f64 {
  %last = demo.repeat %count from %start : f64 {
  ^bb0(%x: f64):
    %next = demo.softplus %x
    demo.yield %next : f64
  }
  return %last : f64
}

// CHECK-LABEL: func.func @repeat
// CHECK:         scf.for {{.*}} to %count {{.*}} iter_args(%x = %start)
// CHECK-NEXT:      [[POWER:%.*]] = math.exp %x
// CHECK-NEXT:      [[NEXT:%.*]] = math.log1p [[POWER]]
// CHECK-NEXT:      scf.yield [[NEXT]]

// KEEP-LABEL: func.func @repeat
// KEEP:         scf.for {{.*}} to %count {{.*}} iter_args(%x = %start)
// KEEP-NEXT:      %next = demo.softplus %x
// KEEP-NEXT:      scf.yield %next
