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
