// RUN: xdsl-opt %s --split-input-file -p differentiation | xdsl-opt --split-input-file | filecheck %s

// A join records the edge that it was entered by, and its mirror branches on that.
func.func @graph(%x: f64, %limit: f64) -> f64 {
  cf.br ^loop(%x : f64)
^loop(%p: f64):
  %q = arith.mulf %p, %x : f64
  %more = arith.cmpf olt, %q, %limit : f64
  cf.cond_br %more, ^loop(%q : f64), ^exit
^exit:
  func.return %q : f64
}
ad.witness @graph wrt [0] of [0]
// CHECK-LABEL: func.func private @graph_vjp
// CHECK:         scf.execute_region
// CHECK:           ad.write {{.*}} : i32
// CHECK:         scf.execute_region
// CHECK:           %[[EDGE:.*]] = ad.read {{.*}} : i32
// CHECK:           arith.cmpi eq, %[[EDGE]]
// CHECK:           cf.cond_br

// -----

func.func @structured(%x: f64, %limit: f64) -> f64 {
  %r = scf.while (%p = %x) : (f64) -> f64 {
    %more = arith.cmpf olt, %p, %limit : f64
    scf.condition(%more) %p : f64
  } do {
  ^bb0(%p: f64):
    %big = arith.cmpf ogt, %p, %x : f64
    %q = scf.if %big -> (f64) {
      %e = math.exp %p : f64
      scf.yield %e : f64
    } else {
      scf.yield %limit : f64
    }
    scf.yield %q : f64
  }
  func.return %r : f64
}
ad.witness @structured wrt [0] of [0]
// CHECK-LABEL: func.func private @structured_vjp
// CHECK-NOT:     {{ cf\.}}
// CHECK:         scf.while
// CHECK:           scf.if
// CHECK:         scf.while
// CHECK:           scf.if
// CHECK:             ad.scale

// -----

// A recursive callee is split into a forward sweep that gives a record, and a pullback.
func.func @power(%x: f64, %go: i1) -> f64 {
  %r = scf.if %go -> (f64) {
    %false = arith.constant false
    %p = func.call @power(%x, %false) : (f64, i1) -> f64
    %q = arith.mulf %p, %x : f64
    scf.yield %q : f64
  } else {
    scf.yield %x : f64
  }
  func.return %r : f64
}
ad.witness @power wrt [0] of [0]
// CHECK-LABEL: func.func private @power_pullback
// CHECK-SAME:    (%{{.*}}: !ad.tape, %{{.*}}: index, %{{.*}}: f64) -> f64
// CHECK:         func.call @power_pullback
// CHECK-LABEL: func.func private @power_forward
// CHECK-SAME:    (%x: f64, %go: i1, %{{.*}}: !ad.tape) -> (f64, index)
// CHECK:         func.call @power_forward
