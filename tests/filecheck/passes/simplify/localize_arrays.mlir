// RUN: xdsl-opt %s -p ad-localize-arrays | filecheck %s

// The copy becomes a loop, and the length a plain value.
func.func @temporary(%a: !rt.ref, %n: i64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %eight = arith.constant 8 : i64
  %start = arith.constant 0.0 : f64
  %size = arith.muli %n, %eight : i64
  %sum = scf.for %i = %zero to %n step %one iter_args(%total = %start) -> (f64) : i64 {
    %b = rt.alloc %size
    rt.copy %a[%zero] to %b[%zero], %n : f64
    rt.set_length %b, %n
    %length = rt.length %b
    %last = arith.subi %length, %one : i64
    %offset = arith.muli %last, %eight : i64
    %x = rt.load %b[%offset] : f64
    rt.release %b
    %next = arith.addf %total, %x : f64
    scf.yield %next : f64
  }
  func.return %sum : f64
}
// CHECK-LABEL: @temporary
// CHECK-NOT:     rt.alloc
// CHECK:         %[[B:.*]] = memref.alloc
// CHECK:         scf.for
// CHECK:           memref.store %{{.*}}, %[[B]]
// CHECK:         memref.load %[[B]]
// CHECK-NEXT:    memref.dealloc %[[B]]
// CHECK-NOT:     rt.release

// One array is stored in another, and the second holds numbers of two types.
func.func @stays(%rows: !rt.ref, %n: i64, %x: f64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %eight = arith.constant 8 : i64
  %size = arith.muli %n, %eight : i64
  scf.for %i = %zero to %n step %one : i64 {
    %offset = arith.muli %i, %eight : i64
    %row = rt.alloc %size
    rt.store %x, %row[%offset] : f64
    rt.store %row, %rows[%offset] : !rt.ref
    %mixed = rt.alloc %size
    rt.store %x, %mixed[%offset] : f64
    %k = rt.load %mixed[%zero] : i64
    rt.store %k, %rows[%zero] : i64
    rt.release %mixed
  }
  func.return
}
// CHECK-LABEL: @stays
// CHECK-NOT:     memref.alloc
// CHECK:         func.return
