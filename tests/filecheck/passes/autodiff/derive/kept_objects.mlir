// RUN: xdsl-opt %s -p differentiation | xdsl-opt | filecheck %s

// An array with one name that only linear ops touch leaves nothing. One that is carried leaves its
// header, and its shadow goes when the reverse sweep has passed the allocation.
func.func private @linear(%x: f64, %steps: i64, %size: i64) -> f64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %first = rt.alloc %size
  rt.store %x, %first[%c0] : f64
  %last = scf.for %step = %c0 to %steps step %c1 iter_args(%old = %first) -> !rt.ref : i64 {
    %scratch = rt.alloc %size
    %a = rt.load %old[%c0] : f64
    rt.store %a, %scratch[%c0] : f64
    %new = rt.alloc %size
    %b = rt.load %scratch[%c0] : f64
    rt.store %b, %new[%c0] : f64
    rt.release %scratch
    rt.release %old
    scf.yield %new : !rt.ref
  }
  %y = rt.load %last[%c0] : f64
  rt.release %last
  func.return %y : f64
}

// An array that the reverse sweep reads again stays whole, and the argument is held.
func.func private @squares(%given: !rt.ref, %x: f64, %size: i64) -> f64 {
  %c0 = arith.constant 0 : i64
  %c8 = arith.constant 8 : i64
  %factors = rt.alloc %size
  rt.copy %given[%c0] to %factors[%c0], %c8 : f64
  %y = scf.for %at = %c0 to %size step %c8 iter_args(%product = %x) -> f64 : i64 {
    %a = rt.load %factors[%at] : f64
    %b = rt.load %given[%at] : f64
    %half = arith.mulf %product, %a : f64
    %next = arith.mulf %half, %b : f64
    scf.yield %next : f64
  }
  rt.release %factors
  func.return %y : f64
}

func.func @main(%given: !rt.ref, %x: f64, %n: i64) {
  %y, %dy = ad.gradient @linear(%x, %n, %n) wrt [0] : (f64, i64, i64) -> (f64, f64)
  %z, %dz = ad.gradient @squares(%given, %x, %n) wrt [1] : (!rt.ref, f64, i64) -> (f64, f64)
  %w, %dw = ad.jvp @linear(%x, %n, %n) wrt [0] of [0] tangents(%x : f64) : (f64, i64, i64) -> (f64, f64)
  func.return
}

// CHECK-LABEL: func.func private @linear_vjp
// CHECK-NOT:     rt.hold
// CHECK:         %first = rt.alloc apart %size
// CHECK-NEXT:    rt.pin %[[TAPE:.*]], %first
// CHECK-NOT:     rt.shadow
// CHECK:           %scratch = rt.alloc %size
// CHECK-NOT:       rt.pin
// CHECK:           %new = rt.alloc apart %size
// CHECK-NEXT:      rt.pin %[[TAPE]], %new
// CHECK-NOT:     rt.shadow
// CHECK:         rt.release %last
// CHECK:         scf.for
// CHECK:           %[[OWN:.*]] = rt.alloc %size
// CHECK-NEXT:      rt.clear %[[OWN]]
// CHECK:           rt.drop_shadow %[[TAPE]], %[[NEW:.*]]
// CHECK-NEXT:      rt.unpin %[[TAPE]], %[[NEW]]
// CHECK:           rt.release %[[OWN]]
// CHECK:         rt.drop_shadow %[[TAPE]], %first

// CHECK-LABEL: func.func private @squares_vjp
// CHECK:         rt.hold_living %[[TAPE:.*]]
// CHECK:         %factors = rt.alloc %size
// CHECK-NEXT:    rt.pin contents %[[TAPE]], %factors

// CHECK-LABEL: func.func private @linear_jvp
// CHECK:         %first = rt.alloc %size
// CHECK-NEXT:    rt.shadow tied %{{.*}}, %first
