// RUN: xdsl-opt %s -p ad-inline --split-input-file | filecheck %s

// Small functions are copied, also into loops; private ones that nothing reaches then go.
func.func private @square(%x: f64) -> f64 {
  %y = arith.mulf %x, %x : f64
  func.return %y : f64
}
func.func private @unused() {
  func.call @unused() : () -> ()
  func.return
}
func.func @small(%x: f64, %n: index) -> f64 {
  %a = func.call @square(%x) : (f64) -> f64
  %r = scf.for %i = %n to %n step %n iter_args(%s = %a) -> (f64) {
    %b = func.call @square(%s) : (f64) -> f64
    scf.yield %b : f64
  }
  func.return %r : f64
}
// CHECK-NOT:   func.func private
// CHECK:       @small
// CHECK-NEXT:    arith.mulf %x, %x
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      arith.mulf %s, %s

// -----

// Branches go into a function's own graph, but not into an scf region.
func.func private @pick(%c: i1, %x: f64, %y: f64) -> f64 {
  cf.cond_br %c, ^first, ^second
^first:
  func.return %x : f64
^second:
  func.return %y : f64
}
func.func @branches(%c: i1, %a: f64, %b: f64) -> f64 {
  %r = func.call @pick(%c, %a, %b) : (i1, f64, f64) -> f64
  scf.if %c {
    %s = func.call @pick(%c, %r, %b) : (i1, f64, f64) -> f64
  }
  func.return %r : f64
}
// CHECK-LABEL: @branches
// CHECK-NEXT:    cf.cond_br %c
// CHECK:         cf.br ^[[JOIN:.*]](%a : f64)
// CHECK:         cf.br ^[[JOIN]](%b : f64)
// CHECK-NEXT:  ^[[JOIN]](%r: f64):
// CHECK-NEXT:    scf.if
// CHECK-NEXT:      func.call @pick

// -----

func.func private @recursive(%x: f64) -> f64 {
  %y = func.call @recursive(%x) : (f64) -> f64
  func.return %y : f64
}
func.func private @registered(%x: f64) -> f64 {
  func.return %x : f64
}
func.func private @adjoint(%x: f64, %seed: f64) -> f64 {
  func.return %x : f64
}
ad.witness @registered wrt [0] of [0] vjp @adjoint
func.func private @opaque(%x: f64) -> f64 attributes {ad.opaque} {
  func.return %x : f64
}
func.func private @marked(%x: f64) -> f64 attributes {no_inline} {
  func.return %x : f64
}
func.func private @destroy(%object: !rt.ref) {
  func.return
}
func.func @kept(%x: f64, %size: i64) -> f64 {
  %a = func.call @recursive(%x) : (f64) -> f64
  %b = func.call @registered(%a) : (f64) -> f64
  %c = func.call @opaque(%b) : (f64) -> f64
  %d = func.call @marked(%c) : (f64) -> f64
  %object = rt.alloc %size destructor @destroy
  func.return %d : f64
}
// CHECK:       func.func private @adjoint
// CHECK:       func.func private @destroy
// CHECK-LABEL: @kept
// CHECK-NEXT:    func.call @recursive
// CHECK-NEXT:    func.call @registered
// CHECK-NEXT:    func.call @opaque
// CHECK-NEXT:    func.call @marked
