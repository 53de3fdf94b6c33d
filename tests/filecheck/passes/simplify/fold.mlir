// RUN: xdsl-opt %s -p ad-fold --allow-unregistered-dialect | filecheck %s

func.func @integers(%n: i64) -> (i64, i8, i64) {
  %two = arith.constant 2 : i64
  %big = arith.constant 100 : i8
  %four = rt.checked smul %two, %two : i64, i64 -> i64
  %a = arith.addi %two, %n : i64
  %b = arith.addi %a, %four : i64
  %wrapped = arith.addi %big, %big : i8
  %overflows = rt.checked sadd %big, %big : i8, i8 -> i8
  %zero = arith.subi %n, %n : i64
  %undefined = arith.divsi %two, %zero : i64
  func.return %b, %wrapped, %undefined : i64, i8, i64
}
// CHECK-LABEL: @integers
// CHECK:         %[[SIX:.*]] = arith.constant 6 : i64
// CHECK:         %wrapped = arith.constant -56 : i8
// CHECK:         %b = arith.addi %n, %[[SIX]]
// CHECK-NEXT:    rt.checked sadd %big, %big
// CHECK-NEXT:    arith.divsi

// x + 0 is not x when x is -0, and x * 0 is not 0 when x is NaN.
func.func @floats(%x: f64) -> (f64, f64, f64, f64, f64) {
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  %three = arith.constant 3.0 : f64
  %same = arith.mulf %one, %x : f64
  %still = arith.subf %same, %zero : f64
  %sum = arith.addf %still, %zero : f64
  %product = arith.mulf %x, %zero : f64
  %four = arith.addf %one, %three : f64
  %quarter = arith.divf %x, %four : f64
  %third = arith.divf %x, %three : f64
  %stopped = ad.stop_gradient %x : f64
  func.return %sum, %product, %quarter, %third, %stopped : f64, f64, f64, f64, f64
}
// CHECK-LABEL: @floats
// CHECK:         %[[QUARTER:.*]] = arith.constant 2.500000e-01
// CHECK-NEXT:    arith.addf %x, %zero
// CHECK-NEXT:    arith.mulf %x, %zero
// CHECK-NEXT:    arith.mulf %x, %[[QUARTER]]
// CHECK-NEXT:    arith.divf %x, %three
// CHECK-NEXT:    ad.stop_gradient %x

func.func @dominance(%c: i1, %x: f64) -> (f64, f64) {
  %a = math.sin %x : f64
  %r = scf.if %c -> (f64) {
    %b = math.sin %x : f64
    %d = math.exp %b : f64
    scf.yield %d : f64
  } else {
    scf.yield %x : f64
  }
  %e = math.exp %a : f64
  func.return %r, %e : f64, f64
}
// CHECK-LABEL: @dominance
// CHECK:         scf.if
// CHECK-NEXT:      %d = math.exp %a
// CHECK:         %e = math.exp %a

func.func @loads(%a: !rt.ref, %b: !rt.ref, %i: i64, %x: f64) -> (f64, f64, f64, i64) {
  rt.store %x, %a[%i] : f64
  rt.store %i, %b[%i] : i64
  %n = rt.length %a
  %other_type = rt.load %a[%i] : f64
  %new = rt.alloc %n
  rt.store %x, %new[%i] : f64
  %other_object = rt.load %a[%i] : f64
  %y = arith.negf %x : f64
  rt.store %y, %b[%n] : f64
  %may_alias = rt.load %a[%i] : f64
  %again = rt.length %a
  func.return %other_type, %other_object, %may_alias, %again : f64, f64, f64, i64
}
// CHECK-LABEL: @loads
// CHECK-NOT:     rt.alloc
// CHECK:         func.return %x, %x, %may_alias, %n

func.func @unknown_ops(%m: memref<f64>, %x: f64) -> f64 {
  memref.store %x, %m[] : memref<f64>
  %unused = "other.effect"() : () -> f64
  %y = memref.load %m[] : memref<f64>
  func.return %y : f64
}
// CHECK-LABEL: @unknown_ops
// CHECK:         "other.effect"
// CHECK-NEXT:    memref.load

func.func @dead_cycles(%n: index, %x: f64) -> f64 {
  %one = arith.constant 1 : index
  %live, %dead = scf.for %i = %one to %n step %one iter_args(%a = %x, %b = %x) -> (f64, f64) {
    %c = math.sin %a : f64
    %d = math.cos %b : f64
    scf.yield %c, %d : f64, f64
  }
  %unused = scf.for %j = %one to %n step %one iter_args(%e = %x) -> (f64) {
    %f = math.exp %e : f64
    scf.yield %f : f64
  }
  %tape = ad.tape
  %cell = ad.reserve %tape, %one
  ad.write %unused, %tape[%cell + %one] : f64
  ad.free_tape %tape
  func.return %live : f64
}
// CHECK-LABEL: @dead_cycles
// CHECK:         iter_args(%a = %x) -> (f64)
// CHECK-NEXT:      math.sin
// CHECK-NEXT:      scf.yield
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return

func.func @optional(%c: i1, %x: f64) -> f64 {
  %none = arith.constant 0 : i8
  %some = arith.constant 1 : i8
  cf.cond_br %c, ^make, ^test(%none, %x : i8, f64)
^make:
  %y = math.sin %x : f64
  cf.br ^test(%some, %y : i8, f64)
^test(%tag: i8, %payload: f64):
  cf.switch %tag : i8, [default: ^empty, 1: ^full]
^full:
  %z = math.exp %payload : f64
  func.return %z : f64
^empty:
  func.return %x : f64
}
// CHECK-LABEL: @optional
// CHECK-NEXT:    cf.cond_br %c
// CHECK:         %y = math.sin %x
// CHECK-NEXT:    math.exp %y
// CHECK-NOT:     cf.

func.func @trap(%i: i64, %n: i64) {
  %bad = arith.cmpi sge, %i, %n : i64
  cf.cond_br %bad, ^fail, ^go_on
^fail:
  %false = arith.constant false
  rt.check %false, "too large"
  rt.unreachable
^go_on:
  %good = arith.cmpi slt, %i, %n : i64
  rt.check %good, "once more"
  func.return
}
// CHECK-LABEL: @trap
// CHECK-NEXT:    %[[GOOD:.*]] = arith.cmpi slt, %i, %n
// CHECK-NEXT:    rt.check %[[GOOD]], "too large"
// CHECK-NEXT:    func.return

func.func @index_below_length(%a: !rt.ref, %x: f64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %n = rt.length %a
  scf.for %i = %zero to %n step %one : i64 {
    %length = rt.length %a
    %inside = arith.cmpi ult, %i, %length : i64
    rt.check %inside, "index"
    rt.store %x, %a[%i] : f64
  }
  func.return
}
// CHECK-LABEL: @index_below_length
// CHECK:         scf.for
// CHECK-NEXT:      rt.store

func.func @restored_cell(%m: memref<?xf64>, %k: index, %x: f64) {
  %old = memref.load %m[%k] : memref<?xf64>
  memref.store %x, %m[%k] : memref<?xf64>
  memref.store %old, %m[%k] : memref<?xf64>
  func.return
}
// CHECK-LABEL: @restored_cell
// CHECK-NEXT:    func.return

func.func @second_counter(%a: !rt.ref, %first: i64, %n: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %last = scf.for %i = %zero to %n step %one iter_args(%k = %first) -> (i64) : i64 {
    rt.store %i, %a[%k] : i64
    %next = rt.checked sadd %k, %one : i64, i64 -> i64
    scf.yield %next : i64
  }
  func.return %last : i64
}
// CHECK-LABEL: @second_counter
// CHECK:         scf.for %i = %zero to %n step %one : i64 {
// CHECK-NEXT:      %k = rt.checked sadd %first, %i
// CHECK:         %[[COUNT:.*]] = arith.maxsi %n, %zero
// CHECK-NEXT:    %last = rt.checked sadd %first, %[[COUNT]]
