// RUN: xdsl-opt %s -p ad-fuse-arrays | filecheck %s

// The work of the first loop moves to the second, and the array is never made.
// CHECK-LABEL: @map_reduce
// CHECK-NOT:   rt.alloc
// CHECK:       scf.for
// CHECK:       math.exp
// CHECK-NEXT:  arith.addf
// CHECK-NOT:   scf.for
func.func @map_reduce(%x: !rt.ref, %n: i64, %start: f64) -> f64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %size = arith.muli %n, %c8 : i64
  %t = rt.alloc %size
  scf.for %i = %c0 to %n step %c1 : i64 {
    %at = arith.muli %i, %c8 : i64
    %v = rt.load %x[%at] : f64
    %e = math.exp %v : f64
    rt.store %e, %t[%at] : f64
  }
  rt.set_length %t, %n
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %start) -> (f64) : i64 {
    %at = arith.muli %i, %c8 : i64
    %v = rt.load %t[%at] : f64
    %next = arith.addf %s, %v : f64
    scf.yield %next : f64
  }
  rt.release %t
  func.return %sum : f64
}

// One element is read, but all are checked. The source is released after that read.
// CHECK-LABEL: @keeps_traps
// CHECK-NOT:   rt.alloc
// CHECK:       scf.for
// CHECK:       rt.check
// CHECK-NEXT:  }
// CHECK:       rt.load %x
// CHECK-NEXT:  arith.mulf
// CHECK-NEXT:  rt.release %x
func.func @keeps_traps(%x: !rt.ref, %n: i64, %k: i64, %least: f64) -> f64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %size = arith.muli %n, %c8 : i64
  %t = rt.alloc %size
  scf.for %i = %c0 to %n step %c1 : i64 {
    %at = arith.muli %i, %c8 : i64
    %v = rt.load %x[%at] : f64
    %fits = arith.cmpf ogt, %v, %least : f64
    rt.check %fits, "too small"
    %e = arith.mulf %v, %v : f64
    rt.store %e, %t[%at] : f64
  }
  rt.set_length %t, %n
  rt.release %x
  %at = arith.muli %k, %c8 : i64
  %v = rt.load %t[%at] : f64
  rt.release %t
  func.return %v : f64
}

// CHECK-LABEL: @source_changes
// CHECK:       rt.alloc
func.func @source_changes(%x: !rt.ref, %other: !rt.ref, %n: i64, %new: f64) -> f64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %size = arith.muli %n, %c8 : i64
  %t = rt.alloc %size
  rt.copy %x[%c0] to %t[%c0], %n : f64
  rt.set_length %t, %n
  rt.store %new, %other[%c8] : f64
  %v = rt.load %t[%c8] : f64
  rt.release %t
  func.return %v : f64
}

// Each element is read many times, so it is computed once.
// CHECK-LABEL: @read_in_a_nest
// CHECK:       rt.alloc
func.func @read_in_a_nest(%x: !rt.ref, %out: memref<f64>, %n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %size = arith.muli %n, %c8 : i64
  %t = rt.alloc %size
  scf.for %i = %c0 to %n step %c1 : i64 {
    %at = arith.muli %i, %c8 : i64
    %v = rt.load %x[%at] : f64
    %e = arith.mulf %v, %v : f64
    rt.store %e, %t[%at] : f64
  }
  rt.set_length %t, %n
  scf.for %i = %c0 to %n step %c1 : i64 {
    scf.for %j = %c0 to %i step %c1 : i64 {
      %at = arith.muli %j, %c8 : i64
      %v = rt.load %t[%at] : f64
      memref.store %v, %out[] : memref<f64>
    }
  }
  rt.release %t
  func.return
}

// A row that is a copy is read where it came from.
// CHECK-LABEL: @rows
// CHECK-NOT:   rt.alloc
// CHECK:       rt.load %flat
// CHECK-NEXT:  func.return %{{.*}}, %width
func.func @rows(%flat: !rt.ref, %n: i64, %width: i64, %r: i64, %c: i64) -> (f64, i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %size = arith.muli %n, %c8 : i64
  %row_size = arith.muli %width, %c8 : i64
  %rows = rt.alloc %size destructor @destroy
  scf.for %i = %c0 to %n step %c1 : i64 {
    %at = arith.muli %i, %c8 : i64
    %from = arith.muli %i, %row_size : i64
    %new = rt.alloc %row_size
    rt.copy %flat[%from] to %new[%c0], %width : f64
    rt.set_length %new, %width
    rt.store %new, %rows[%at] : !rt.ref
  }
  rt.set_length %rows, %n
  %row_at = arith.muli %r, %c8 : i64
  %row = rt.load %rows[%row_at] : !rt.ref
  %at = arith.muli %c, %c8 : i64
  %v = rt.load %row[%at] : f64
  %length = rt.length %row
  rt.release %rows
  func.return %v, %length : f64, i64
}

func.func private @destroy(!rt.ref)

// What is appended goes straight into the sum, which the first loop then carries.
// CHECK-LABEL: @filter_reduce
// CHECK-NOT:   rt.alloc
// CHECK:       scf.for {{.*}} -> (f64)
// CHECK:       scf.if
// CHECK-NEXT:  arith.addf
// CHECK-NOT:   scf.for
// CHECK:       func.return
func.func @filter_reduce(%x: !rt.ref, %n: i64, %least: f64) -> f64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %room = arith.muli %n, %c8 : i64
  %empty = rt.alloc %room
  %kept = scf.for %i = %c0 to %n step %c1 iter_args(%t = %empty) -> (!rt.ref) : i64 {
    %at = arith.muli %i, %c8 : i64
    %v = rt.load %x[%at] : f64
    %keeps = arith.cmpf ogt, %v, %least : f64
    %next = scf.if %keeps -> (!rt.ref) {
      %length = rt.length %t
      %longer = arith.addi %length, %c1 : i64
      %is_unique = rt.is_unique %t {copy_on_write}
      %own = scf.if %is_unique -> (!rt.ref) {
        scf.yield %t : !rt.ref
      } else {
        %copy = func.call @copy(%t, %longer) : (!rt.ref, i64) -> !rt.ref
        rt.release %t
        scf.yield %copy : !rt.ref
      }
      %end = arith.muli %length, %c8 : i64
      rt.store %v, %own[%end] : f64
      rt.set_length %own, %longer
      scf.yield %own : !rt.ref
    } else {
      scf.yield %t : !rt.ref
    }
    scf.yield %next : !rt.ref
  }
  %count = rt.length %kept
  %sum = scf.for %i = %c0 to %count step %c1 iter_args(%s = %least) -> (f64) : i64 {
    %at = arith.muli %i, %c8 : i64
    %v = rt.load %kept[%at] : f64
    %next = arith.addf %s, %v : f64
    scf.yield %next : f64
  }
  rt.release %kept
  func.return %sum : f64
}

func.func private @copy(!rt.ref, i64) -> !rt.ref

// CHECK-LABEL: @two_sums
// CHECK:       scf.for {{.*}} -> (f64, f64)
// CHECK-NEXT:  arith.muli
// CHECK-NEXT:  rt.load
// CHECK-NOT:   rt.load
// CHECK:       func.return
func.func @two_sums(%x: !rt.ref, %n: i64, %start: f64) -> (f64, f64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %start) -> (f64) : i64 {
    %at = arith.muli %i, %c8 : i64
    %v = rt.load %x[%at] : f64
    %next = arith.addf %s, %v : f64
    scf.yield %next : f64
  }
  %squares = scf.for %i = %c0 to %n step %c1 iter_args(%s = %start) -> (f64) : i64 {
    %at = arith.muli %i, %c8 : i64
    %v = rt.load %x[%at] : f64
    %square = arith.mulf %v, %v : f64
    %next = arith.addf %s, %square : f64
    scf.yield %next : f64
  }
  func.return %sum, %squares : f64, f64
}

// A constant, and then another in the first element: the array that is returned is written once.
// CHECK-LABEL: @border
// CHECK:       scf.for
// CHECK:       rt.store
// CHECK-NOT:   rt.store
// CHECK:       func.return
func.func @border(%n: i64, %inner: f64, %edge: f64) -> !rt.ref {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %size = arith.muli %n, %c8 : i64
  %t = rt.alloc %size
  scf.for %i = %c0 to %n step %c1 : i64 {
    %at = arith.muli %i, %c8 : i64
    rt.store %inner, %t[%at] : f64
  }
  rt.set_length %t, %n
  rt.store %edge, %t[%c0] : f64
  func.return %t : !rt.ref
}
