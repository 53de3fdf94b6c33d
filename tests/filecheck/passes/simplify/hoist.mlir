// RUN: xdsl-opt %s -p ad-hoist | filecheck %s

// A load may fault, so it leaves the loop only under the loop's own condition.
func.func @invariants(%a: !rt.ref, %b: !rt.ref, %tape: !ad.tape, %n: i64, %x: f64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  scf.for %i = %zero to %n step %one : i64 {
    %y = math.sin %x : f64
    %shadow = rt.shadow %tape, %a
    %row = rt.load %a[%zero] : !rt.ref
    %written = rt.load %b[%zero] : f64
    rt.store %y, %row[%i] : f64
    rt.store %written, %shadow[%i] : f64
  }
  func.return
}
// CHECK-LABEL: @invariants
// CHECK:         math.sin
// CHECK-NEXT:    rt.shadow
// CHECK-NEXT:    %[[RUNS:.*]] = arith.cmpi sgt, %n, %zero
// CHECK-NEXT:    scf.if %[[RUNS]] -> (!rt.ref)
// CHECK-NEXT:      rt.load %a
// CHECK:         scf.for
// CHECK-NEXT:      rt.load %b

func.func @end_points(%a: !rt.ref, %rows: i64, %width: i64, %x: f64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  scf.for %i = %zero to %rows step %one : i64 {
    scf.for %j = %zero to %width step %one : i64 {
      %row = rt.checked smul %i, %width : i64, i64 -> i64
      %index = rt.checked sadd %row, %j : i64, i64 -> i64
      %length = rt.length %a
      %inside = arith.cmpi ult, %index, %length : i64
      rt.check %inside, "index"
      rt.store %x, %a[%index] : f64
    }
  }
  func.return
}
// CHECK-LABEL: @end_points
// CHECK:         scf.if
// CHECK:           rt.checked smul
// CHECK:           rt.check %{{.*}}, "index"
// CHECK:         scf.for
// CHECK-NEXT:      arith.muli %i, %width overflow<nsw>
// CHECK-NEXT:      scf.for
// CHECK-NEXT:        arith.addi %{{.*}}, %j overflow<nsw>
// CHECK-NEXT:        rt.store

// An early trap would lose output, and the load must not overtake its check.
func.func @printing(%a: !rt.ref, %n: i64, %inside: i1) {
  %one = arith.constant 1 : i64
  scf.for %i = %one to %n step %one : i64 {
    rt.print %a
    rt.check %inside, "index"
    %text = rt.load %a[%n] : !rt.ref
    rt.print %text
  }
  func.return
}
// CHECK-LABEL: @printing
// CHECK:         scf.for
// CHECK-NEXT:      rt.print
// CHECK-NEXT:      rt.check
// CHECK-NEXT:      rt.load

func.func private @copy(!rt.ref) -> !rt.ref
func.func @unique(%a: !rt.ref, %n: i64, %x: f64) -> (!rt.ref, !rt.ref) {
  %one = arith.constant 1 : i64
  %b = scf.for %i = %one to %n step %one iter_args(%old = %a) -> (!rt.ref) : i64 {
    %unique = rt.is_unique %old {copy_on_write}
    %new = scf.if %unique -> (!rt.ref) {
      scf.yield %old : !rt.ref
    } else {
      %copy = func.call @copy(%old) : (!rt.ref) -> !rt.ref
      scf.yield %copy : !rt.ref
    }
    rt.store %x, %new[%i] : f64
    scf.yield %new : !rt.ref
  }
  %c = scf.for %i = %one to %n step %one iter_args(%old = %b) -> (!rt.ref) : i64 {
    %unique = rt.is_unique %old {copy_on_write}
    %new = scf.if %unique -> (!rt.ref) {
      scf.yield %old : !rt.ref
    } else {
      %copy = func.call @copy(%old) : (!rt.ref) -> !rt.ref
      scf.yield %copy : !rt.ref
    }
    rt.retain %new
    scf.yield %new : !rt.ref
  }
  func.return %b, %c : !rt.ref, !rt.ref
}
// CHECK-LABEL: @unique
// CHECK:         rt.is_unique %a
// CHECK:         scf.for
// CHECK-NEXT:      rt.store
// CHECK-NEXT:    }
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      rt.is_unique

func.func @accumulator(%m: memref<?xf64> {llvm.noalias}, %v: memref<?xf64>, %k: index) {
  %one = arith.constant 1 : index
  %n = arith.constant 9 : index
  scf.for %i = %one to %n step %one {
    %old = memref.load %m[%k] : memref<?xf64>
    %term = memref.load %v[%i] : memref<?xf64>
    %new = arith.addf %old, %term : f64
    memref.store %new, %m[%k] : memref<?xf64>
  }
  func.return
}
// CHECK-LABEL: @accumulator
// CHECK:         %[[FIRST:.*]] = memref.load %m[%k]
// CHECK-NEXT:    %[[LAST:.*]] = scf.for {{.*}} = %[[FIRST]])
// CHECK:         memref.store %[[LAST]], %m[%k]

func.func @may_overlap(%m: memref<?xf64>, %v: memref<?xf64>, %k: index, %n: index) {
  %one = arith.constant 1 : index
  scf.for %i = %one to %n step %one {
    %old = memref.load %m[%k] : memref<?xf64>
    %term = memref.load %v[%i] : memref<?xf64>
    %new = arith.addf %old, %term : f64
    memref.store %new, %m[%k] : memref<?xf64>
  }
  func.return
}
// CHECK-LABEL: @may_overlap
// CHECK:         scf.for
// CHECK-NEXT:      memref.load %m[%k]

// Room for every element is made at once, and the length is set after the loop.
func.func private @grow(%old: !rt.ref, %size: i64) -> !rt.ref {
  %new = rt.alloc %size
  func.return %new : !rt.ref
}
func.func @append(%n: i64, %x: f64) -> !rt.ref {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %eight = arith.constant 8 : i64
  %empty = rt.alloc %zero
  %full = scf.for %i = %zero to %n step %one iter_args(%old = %empty) -> (!rt.ref) : i64 {
    %length = rt.length %old
    %longer = arith.addi %length, %one : i64
    %needed = arith.muli %longer, %eight : i64
    %size = rt.size %old
    %has_room = arith.cmpi sle, %needed, %size : i64
    %unique = rt.is_unique %old {copy_on_write}
    %fit = arith.andi %has_room, %unique : i1
    %new = scf.if %fit -> (!rt.ref) {
      scf.yield %old : !rt.ref
    } else {
      %copy = func.call @grow(%old, %longer) : (!rt.ref, i64) -> !rt.ref
      scf.yield %copy : !rt.ref
    }
    %offset = arith.muli %length, %eight : i64
    rt.store %x, %new[%offset] : f64
    rt.set_length %new, %longer
    scf.yield %new : !rt.ref
  }
  func.return %full : !rt.ref
}
// CHECK-LABEL: @append
// CHECK:         %empty = rt.alloc
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      %offset = arith.muli %i, %eight
// CHECK-NEXT:      rt.store %x, %empty[%offset]
// CHECK-NEXT:    }
// CHECK-NEXT:    rt.set_length %empty

// An unsigned comparison holds on an interval only if its limit is not negative.
func.func @checked_limit(%n: i64, %limit: i64, %other: i64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %natural = arith.cmpi sge, %limit, %zero : i64
  rt.check %natural, "negative"
  scf.for %i = %zero to %n step %one : i64 {
    %below = arith.cmpi ult, %i, %limit : i64
    rt.check %below, "first"
    %under = arith.cmpi ult, %i, %other : i64
    rt.check %under, "second"
  }
  %late = arith.cmpi sge, %other, %zero : i64
  rt.check %late, "negative"
  func.return
}
// CHECK-LABEL: @checked_limit
// CHECK:         "first"
// CHECK:         scf.for
// CHECK-NOT:       "first"
// CHECK:           "second"
