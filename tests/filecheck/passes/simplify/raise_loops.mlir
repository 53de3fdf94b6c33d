// RUN: xdsl-opt %s -p ad-raise-loops | filecheck %s

func.func @half_open(%start: i64, %n: i64, %x: f64) -> f64 {
  %one = arith.constant 1 : i64
  cf.br ^head(%start, %x : i64, f64)
^head(%i: i64, %s: f64):
  %more = arith.cmpi slt, %i, %n : i64
  cf.cond_br %more, ^body, ^exit
^body:
  %t = math.sin %s : f64
  %next = rt.checked sadd %i, %one : i64, i64 -> i64
  cf.br ^head(%next, %t : i64, f64)
^exit:
  func.return %s : f64
}
// CHECK-LABEL: @half_open
// CHECK:         scf.for %{{.*}} = %start to %n step %one iter_args(%{{.*}} = %x) -> (f64) : i64 {
// CHECK-NEXT:      math.sin
// CHECK-NEXT:      scf.yield

// The counter would overflow if the limit were the largest integer: that trap stays.
func.func @closed(%n: i64, %a: !rt.ref) {
  %one = arith.constant 1 : i64
  cf.br ^head(%one : i64)
^head(%i: i64):
  %more = arith.cmpi sle, %i, %n : i64
  cf.cond_br %more, ^body, ^exit
^body:
  rt.store %i, %a[%i] : i64
  %next = rt.checked sadd %i, %one : i64, i64 -> i64
  cf.br ^head(%next : i64)
^exit:
  func.return
}
// CHECK-LABEL: @closed
// CHECK:         %[[END:.*]] = rt.checked sadd %n, %one
// CHECK-NEXT:    scf.for %{{.*}} = %one to %[[END]] step %one

func.func @reversed(%n: i64, %a: !rt.ref) {
  %zero = arith.constant 0 : i64
  %two = arith.constant 2 : i64
  cf.br ^head(%n : i64)
^head(%i: i64):
  %more = arith.cmpi sgt, %i, %zero : i64
  cf.cond_br %more, ^body, ^exit
^body:
  rt.store %n, %a[%i] : i64
  %next = rt.checked ssub %i, %two : i64, i64 -> i64
  cf.br ^head(%next : i64)
^exit:
  func.return
}
// CHECK-LABEL: @reversed
// CHECK:         scf.for %[[K:.*]] = %zero to
// CHECK-NEXT:      %[[DOWN:.*]] = arith.muli %[[K]], %two
// CHECK-NEXT:      %[[I:.*]] = arith.subi %n, %[[DOWN]]
// CHECK-NEXT:      rt.store %n, %a[%[[I]]]

// A loop with two ways out, one of which returns. No op is copied.
func.func @early_return(%x: f64, %limit: f64) -> f64 {
  cf.br ^head(%x : f64)
^head(%s: f64):
  %small = arith.cmpf olt, %s, %limit : f64
  cf.cond_br %small, ^body, ^exit
^body:
  %t = math.exp %s : f64
  %stuck = arith.cmpf oeq, %s, %t : f64
  cf.cond_br %stuck, ^give_up, ^head(%t : f64)
^give_up:
  %u = math.cos %t : f64
  func.return %u : f64
^exit:
  %v = math.sin %s : f64
  func.return %v : f64
}
// CHECK-LABEL: @early_return
// CHECK-NOT:     {{ cf\.}}
// CHECK:         scf.while
// CHECK:           math.exp
// CHECK:           scf.condition
// CHECK:         scf.if
// CHECK-DAG:       math.cos
// CHECK-DAG:       math.sin
// CHECK-NOT:     math.

// The cycle with two entries keeps its branches; the loop inside it does not.
func.func @irreducible(%c: i1, %x: f64) -> f64 {
  cf.cond_br %c, ^first(%x : f64), ^second(%x : f64)
^first(%a: f64):
  cf.br ^inner(%a : f64)
^inner(%s: f64):
  %t = math.sin %s : f64
  %more = arith.cmpf olt, %t, %x : f64
  cf.cond_br %more, ^inner(%t : f64), ^second(%t : f64)
^second(%b: f64):
  %again = arith.cmpf olt, %x, %b : f64
  cf.cond_br %again, ^first(%b : f64), ^exit
^exit:
  func.return %b : f64
}
// CHECK-LABEL: @irreducible
// CHECK:         cf.cond_br %c
// CHECK-DAG:     scf.while
// CHECK-DAG:     cf.cond_br %again
