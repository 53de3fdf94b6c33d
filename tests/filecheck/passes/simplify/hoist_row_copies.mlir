// RUN: xdsl-opt %s -p ad-hoist | filecheck %s

// `m[0][j] = u[0][j]`, where `u` may be `m`.
func.func @once(%m: !rt.ref, %u: !rt.ref, %n: i64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %eight = arith.constant 8 : i64
  scf.for %j = %zero to %n step %one : i64 {
    %offset = arith.muli %j, %eight : i64
    %source = rt.load %u[%zero] : !rt.ref
    %x = rt.load %source[%offset] : f64
    %row = rt.load %m[%zero] : !rt.ref
    %unique = rt.is_unique %row {copy_on_write}
    %own = scf.if %unique -> (!rt.ref) {
      scf.yield %row : !rt.ref
    } else {
      %size = rt.size %row
      %length = rt.length %row
      %copy = rt.alloc %size
      rt.copy %row[%zero] to %copy[%zero], %length : f64
      rt.set_length %copy, %length
      rt.release %row
      scf.yield %copy : !rt.ref
    }
    rt.store %own, %m[%zero] : !rt.ref
    rt.store %x, %own[%offset] : f64
  }
  func.return
}
// CHECK-LABEL: @once
// CHECK:         rt.is_unique
// CHECK:         rt.store %own, %m
// CHECK:         rt.load %u
// CHECK:         scf.for
// CHECK-NOT:     !rt.ref
// CHECK:         func.return

// Each iteration shares the row again.
func.func @shared(%m: !rt.ref, %u: !rt.ref, %n: i64, %x: f64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %eight = arith.constant 8 : i64
  scf.for %j = %zero to %n step %one : i64 {
    %offset = arith.muli %j, %eight : i64
    %row = rt.load %m[%zero] : !rt.ref
    %unique = rt.is_unique %row {copy_on_write}
    %own = scf.if %unique -> (!rt.ref) {
      scf.yield %row : !rt.ref
    } else {
      %size = rt.size %row
      %length = rt.length %row
      %copy = rt.alloc %size
      rt.copy %row[%zero] to %copy[%zero], %length : f64
      rt.set_length %copy, %length
      rt.release %row
      scf.yield %copy : !rt.ref
    }
    rt.store %own, %m[%zero] : !rt.ref
    rt.store %x, %own[%offset] : f64
    rt.retain %own
    rt.store %own, %u[%offset] : !rt.ref
  }
  func.return
}
// CHECK-LABEL: @shared
// CHECK-NOT:     rt.is_unique
// CHECK:         scf.for
// CHECK:           rt.is_unique
