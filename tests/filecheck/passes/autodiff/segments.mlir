// RUN: xdsl-opt %s --split-input-file -p differentiation | xdsl-opt --split-input-file | filecheck %s

// A loop that changes what it reads becomes a function of a level.
func.func @steps(%u: memref<f64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %p = memref.load %u[] : memref<f64>
    %q = math.sin %p : f64
    memref.store %q, %u[] : memref<f64>
  } {ad.checkpoint = 4096}
  %r = memref.load %u[] : memref<f64>
  func.return %r : f64
}
ad.witness @steps wrt [0] of [0]

// CHECK-LABEL: func.func private @steps_loop_pullback
// CHECK:         ad.reopen_segment
// CHECK:         memref.copy
// CHECK:         func.call @steps_loop_forward
// CHECK:         ad.seed_segment
// CHECK:         func.call @steps_loop_pullback
// CHECK:         ad.leave_segment

// CHECK-LABEL: func.func private @steps_loop_forward
// CHECK-SAME:    ad.segment
// CHECK:         %[[START:.*]] = ad.gauge work
// CHECK:         math.sin
// CHECK:         ad.gauge enough_steps %{{.*}} since %[[START]] : i1
// CHECK:         memref.copy
// CHECK:         ad.open_segment
// CHECK-NEXT:    func.call @steps_loop_forward
// CHECK-NEXT:    ad.close_segment
// CHECK:         ad.gauge enough_segments

// CHECK-LABEL: func.func private @steps_vjp
// CHECK:         ad.allow_segments %{{.*}} bytes 4096

// -----

// A recursive call is a segment if it is likely to be long.
func.func @tree(%x: f64, %deeper: i1) -> f64 attributes {ad.checkpoint} {
  %r = scf.if %deeper -> f64 {
    %last = arith.constant false
    %y = math.sin %x : f64
    %left = func.call @tree(%y, %last) : (f64, i1) -> f64
    %right = func.call @tree(%left, %last) : (f64, i1) -> f64
    scf.yield %right : f64
  } else {
    scf.yield %x : f64
  }
  func.return %r : f64
}
ad.witness @tree wrt [0] of [0]

// CHECK-LABEL: func.func private @tree_forward
// CHECK:         %[[LONG:.*]] = ad.gauge long_call
// CHECK:         scf.if %[[LONG]]
// CHECK:           ad.open_segment
// CHECK:         func.call @tree_forward
// CHECK:         scf.if %[[LONG]]
// CHECK-NEXT:      ad.close_segment
// CHECK:         ad.gauge end_of_call
