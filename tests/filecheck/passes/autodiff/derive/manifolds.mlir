// RUN: xdsl-opt %s -p differentiation | filecheck %s

// A witness on a manifold serves a derivative, unless that also passes through one off it.

func.func private @square(%x: f64) -> f64 {
  %y = arith.mulf %x, %x : f64
  func.return %y : f64
}
func.func private @rule(f64, f64) -> f64
ad.witness @square wrt [0] of [0] vjp @rule {ad.on_manifold}

func.func private @write(%x: f64) -> f64 {
  func.return %x : f64
}
ad.witness @write wrt [0] of [0] transpose @write {ad.off_manifold}

func.func private @stays(%x: f64) -> f64 {
  %y = func.call @square(%x) : (f64) -> f64
  func.return %y : f64
}

func.func private @leaves(%x: f64) -> f64 {
  %w = func.call @write(%x) : (f64) -> f64
  %y = func.call @square(%w) : (f64) -> f64
  func.return %y : f64
}

func.func @both(%x: f64) -> (f64, f64) {
  %a, %da = ad.gradient @stays(%x) wrt [0] : (f64) -> (f64, f64)
  %b, %db = ad.gradient @leaves(%x) wrt [0] : (f64) -> (f64, f64)
  func.return %da, %db : f64, f64
}

// CHECK-LABEL: func.func private @stays_vjp
// CHECK:         func.call @rule(
// CHECK-LABEL: func.func private @leaves_vjp
// CHECK-NOT:     @rule
// CHECK:         func.call @square_pullback(
