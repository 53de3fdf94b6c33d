// RUN: xdsl-opt %s -p 'ad-simplify{final=true}' --split-input-file | filecheck %s

// `while i < a.count { sum += a[i] }`, with its variables in memory.
func.func private @element(%a: !rt.ref, %i: i64) -> f64 {
  %eight = arith.constant 8 : i64
  %length = rt.length %a
  %inside = arith.cmpi ult, %i, %length : i64
  rt.check %inside, "index"
  %offset = arith.muli %i, %eight : i64
  %x = rt.load %a[%offset] : f64
  func.return %x : f64
}
func.func @sum(%a: !rt.ref, %start: f64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %eight = arith.constant 8 : i64
  %size = arith.constant 16 : i64
  %frame = rt.alloc %size
  rt.store %zero, %frame[%zero] : i64
  rt.store %start, %frame[%eight] : f64
  cf.br ^head
^head:
  %i = rt.load %frame[%zero] : i64
  %sum = rt.load %frame[%eight] : f64
  %count = rt.length %a
  %more = arith.cmpi slt, %i, %count : i64
  cf.cond_br %more, ^body, ^exit
^body:
  rt.retain %a
  %x = func.call @element(%a, %i) : (!rt.ref, i64) -> f64
  rt.release %a
  %total = arith.addf %sum, %x : f64
  rt.store %total, %frame[%eight] : f64
  %next = rt.checked sadd %i, %one : i64, i64 -> i64
  rt.store %next, %frame[%zero] : i64
  cf.br ^head
^exit:
  rt.release %frame
  func.return %sum : f64
}
// CHECK-LABEL: @sum
// CHECK:         %count = rt.length %a
// CHECK-NEXT:    scf.for %{{.*}} to %count
// CHECK-NEXT:      arith.muli
// CHECK-NEXT:      rt.load %a
// CHECK-NEXT:      arith.addf
// CHECK-NEXT:      scf.yield

// A short loop is unrolled, and its array then needs no memory.
func.func @short_array(%x: f64) -> f64 {
  %zero = arith.constant 0 : i64
  %eight = arith.constant 8 : i64
  %size = arith.constant 24 : i64
  %a = rt.alloc %size
  scf.for %offset = %zero to %size step %eight : i64 {
    rt.store %x, %a[%offset] : f64
  }
  %y = rt.load %a[%eight] : f64
  rt.release %a
  func.return %y : f64
}
// CHECK-LABEL: @short_array
// CHECK-NEXT:    func.return %x

// -----

func.func private @registered(%x: f64) -> f64 {
  func.return %x : f64
}
func.func private @adjoint(f64, f64) -> f64
ad.witness @registered wrt [0] of [0] vjp @adjoint
func.func @no_request_left(%x: f64) -> f64 {
  %y = func.call @registered(%x) : (f64) -> f64
  func.return %y : f64
}
// CHECK-NOT:   @registered
// CHECK:       @no_request_left
// CHECK-NEXT:    func.return %x

// -----

func.func private @registered(%x: f64) -> f64 {
  func.return %x : f64
}
func.func private @adjoint(f64, f64) -> f64
ad.witness @registered wrt [0] of [0] vjp @adjoint
func.func private @caller(%x: f64) -> f64 {
  %y = func.call @registered(%x) : (f64) -> f64
  func.return %y : f64
}
func.func @request_left(%x: f64) -> f64 {
  %y, %dx = ad.gradient @caller(%x) wrt [0] : (f64) -> (f64, f64)
  func.return %dx : f64
}
// CHECK:       ad.witness @registered
// CHECK-NEXT:  @caller
// CHECK-NEXT:    func.call @registered
