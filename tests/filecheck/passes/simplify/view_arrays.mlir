// RUN: xdsl-opt %s -p ad-view-arrays | filecheck %s
// RUN: xdsl-opt %s -p ad-vectorize | filecheck %s --check-prefix LANES

// A new object is apart from an argument, so the loop runs in lanes.
func.func @apart(%a: !rt.ref, %n: i64) -> !rt.ref {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %eight = arith.constant 8 : i64
  %size = arith.muli %n, %eight : i64
  %b = rt.alloc %size
  scf.for %i = %zero to %n step %one : i64 {
    %offset = arith.muli %i, %eight : i64
    %x = rt.load %a[%offset] : f64
    %y = arith.mulf %x, %x : f64
    rt.store %y, %b[%offset] : f64
  }
  func.return %b : !rt.ref
}
// CHECK-LABEL: @apart
// CHECK:         ad.elements %a group 0
// CHECK-NEXT:    ad.elements %b group 1
// CHECK:         memref.load
// CHECK:         memref.store
// LANES-LABEL: @apart
// LANES:         vector.store

// If the two arguments are one object, each iteration reads what the last one wrote.
func.func @may_be_one(%a: !rt.ref, %b: !rt.ref, %n: i64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %eight = arith.constant 8 : i64
  scf.for %i = %zero to %n step %one : i64 {
    %offset = arith.muli %i, %eight : i64
    %next = arith.addi %offset, %eight : i64
    %x = rt.load %a[%offset] : f64
    %y = arith.mulf %x, %x : f64
    rt.store %y, %b[%next] : f64
  }
  func.return
}
// CHECK-LABEL: @may_be_one
// CHECK:         ad.elements %a group 0
// CHECK-NEXT:    ad.elements %b group 0
// LANES-LABEL: @may_be_one
// LANES:         rt.same
// LANES:         scf.if
// LANES:         vector.load
