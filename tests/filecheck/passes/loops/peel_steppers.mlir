// RUN: xdsl-opt %s -p 'ad-peel{simplify=true}' | filecheck %s

// The loop stops at the shorter of two lengths, and tests for the count of `dropFirst()` of one.
// CHECK-LABEL: @stepper
// CHECK:       scf.for %step
// CHECK:         scf.for %i
// CHECK-NEXT:      arith.muli
// CHECK-NEXT:      rt.store %inner
// CHECK-NEXT:    }
// In a stepper, the last iteration is straight code.
// CHECK-NOT:     scf.for
// CHECK:         scf.if
func.func @stepper(%start: !rt.ref, %other: !rt.ref, %steps: i64, %inner: f64, %edge: f64) -> !rt.ref {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %m = rt.length %other
  %end = scf.for %step = %c0 to %steps step %c1 iter_args(%state = %start) -> (!rt.ref) : i64 {
    %n = rt.length %state
    %dropped = arith.minsi %c1, %n : i64
    %rest = arith.subi %n, %dropped : i64
    %count = arith.minsi %n, %m : i64
    %size = arith.muli %count, %c8 : i64
    %next = rt.alloc %size
    scf.for %i = %c0 to %count step %c1 : i64 {
      %is_inner = arith.cmpi slt, %i, %rest : i64
      %v = arith.select %is_inner, %inner, %edge : f64
      %at = arith.muli %i, %c8 : i64
      rt.store %v, %next[%at] : f64
    }
    rt.set_length %next, %count
    rt.release %state
    scf.yield %next : !rt.ref
  }
  func.return %end : !rt.ref
}
