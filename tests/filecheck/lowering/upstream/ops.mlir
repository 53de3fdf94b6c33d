// RUN: xdsl-opt %s -p ad-lower-to-upstream --split-input-file --verify-diagnostics | filecheck %s

func.func @tangents(%t: f64, %p: f64) -> f64 attributes {ad.display_name = "f"} {
  %zero = ad.zero : f64
  %guarded = ad.scale %t by %p : f64
  %plain = ad.scale plain %guarded by %p : f64
  %constant = ad.stop_gradient %plain : f64
  %sum = ad.add %zero, %constant : f64
  return %sum : f64
}
// CHECK-LABEL: func.func @tangents(%t: f64, %p: f64) -> f64 {
// CHECK-NEXT:    %zero = arith.constant 0.0
// CHECK-NEXT:    arith.mulf %t, %p
// CHECK:         arith.cmpf oeq, %t
// CHECK:         %guarded = arith.select
// CHECK-NEXT:    %[[PLAIN:.*]] = arith.mulf %guarded, %p
// CHECK-NEXT:    %sum = arith.addf %zero, %[[PLAIN]]

// A tape that nothing reads goes, with the parameters that carry it.
func.func private @writer(%tape: !ad.tape, %i: index) {
  %at = ad.reserve %tape, %i
  ad.write %i, %tape[%at + %i] : index
  return
}
func.func @unread(%i: index) {
  %tape = ad.tape
  func.call @writer(%tape, %i) : (!ad.tape, index) -> ()
  ad.free_tape %tape
  return
}
// CHECK-LABEL: func.func private @writer(%i: index)
// CHECK-LABEL: func.func @unread
// CHECK-NEXT:    func.call @writer(%i)
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }
// CHECK-NEXT:  }

// -----

// The functions that manage tapes keep clear of the program's names.
func.func @tape_new(%i: index) -> f32 {
  %tape = ad.tape
  %x = ad.read %tape[%i + %i] : f32
  return %x : f32
}
// CHECK-LABEL: func.func @tape_new
// CHECK-NEXT:    %tape = func.call @tape__new() : () -> memref<2xmemref<?xi8>>
// CHECK:         memref.view {{.*}} : memref<?xi8> to memref<f32>
// CHECK:       func.func private @tape__new()

// -----

func.func @asks(%x: f64) -> f64 {
  %y, %dx = ad.gradient @asks(%x) wrt [0] : (f64) -> (f64, f64)
  return %dx : f64
}
// CHECK: error: 'ad.gradient' is still a request; run 'differentiation' first
