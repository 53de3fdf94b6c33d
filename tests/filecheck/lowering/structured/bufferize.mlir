// RUN: xdsl-opt %s -p ad-lower-structured,cse,dce --split-input-file --verify-diagnostics | filecheck %s

// A parameter is copied once; the loop then updates that copy in place.
func.func @inserts(%t: tensor<8xf64>, %x: f64, %n: index) -> tensor<8xf64> {
  %r = scf.for %i = %n to %n step %n iter_args(%u = %t) -> (tensor<8xf64>) {
    %v = tensor.insert %x into %u[%i] : tensor<8xf64>
    scf.yield %v : tensor<8xf64>
  }
  return %r : tensor<8xf64>
}
// CHECK-LABEL: func.func @inserts(%t: memref<8xf64>, %x: f64, %n: index) -> memref<8xf64>
// CHECK-NEXT:    %[[COPY:.*]] = memref.alloc()
// CHECK-NEXT:    "memref.copy"(%t, %[[COPY]])
// CHECK-NEXT:    %r = scf.for {{.*}} iter_args(%[[U:.*]] = %[[COPY]])
// CHECK-NEXT:      memref.store %x, %[[U]][%i]
// CHECK-NEXT:      scf.yield %[[U]]
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return %r

// A tensor that is read later is copied first, and each buffer is freed after its last use.
func.func @still_needed(%x: f64, %i: index) -> (f64, f64) {
  %t = func.call @make() : () -> tensor<8xf64>
  %u = tensor.insert %x into %t[%i] : tensor<8xf64>
  %old = tensor.extract %t[%i] : tensor<8xf64>
  %new = tensor.extract %u[%i] : tensor<8xf64>
  return %old, %new : f64, f64
}
func.func private @make() -> tensor<8xf64>
// CHECK-LABEL: func.func @still_needed
// CHECK:         "memref.copy"(%t, %u)
// CHECK-NEXT:    memref.store %x, %u[%i]
// CHECK-NEXT:    %old = memref.load %t[%i]
// CHECK-NEXT:    memref.dealloc %t
// CHECK-NEXT:    %new = memref.load %u[%i]
// CHECK-NEXT:    memref.dealloc %u

// The side that is taken passes one buffer on and frees the other.
func.func @choice(%c: i1) -> tensor<8xf64> {
  %a = func.call @make() : () -> tensor<8xf64>
  %b = func.call @make() : () -> tensor<8xf64>
  %r = arith.select %c, %a, %b : tensor<8xf64>
  return %r : tensor<8xf64>
}
// CHECK-LABEL: func.func @choice
// CHECK:         scf.if %c
// CHECK-NEXT:      memref.dealloc %b
// CHECK-NEXT:      scf.yield %a
// CHECK-NEXT:    } else {
// CHECK-NEXT:      memref.dealloc %a
// CHECK-NEXT:      scf.yield %b

// A tape owns what is written to it. What is read is copied only if the tape may die first.
func.func @taped(%tape: !ad.tape, %i: index) -> f64 {
  %t = func.call @make() : () -> tensor<8xf64>
  ad.write %t, %tape[%i + %i] : tensor<8xf64>
  %u = ad.read %tape[%i + %i] : tensor<8xf64>
  ad.free_tape %tape
  %x = tensor.extract %u[%i] : tensor<8xf64>
  return %x : f64
}
// CHECK-LABEL: func.func @taped
// CHECK:         ad.own %tape, %t
// CHECK-NEXT:    ad.write %t
// CHECK:         "memref.copy"
// CHECK-NEXT:    ad.free_tape

// -----

func.func @unranked(%t: tensor<4xf64>) {
  %u = tensor.cast %t : tensor<4xf64> to tensor<*xf64>
  return
}
// CHECK: error: cannot lower a tensor of unknown rank

// -----

func.func @unknown(%t: tensor<4xf64>) {
  "test.op"(%t) : (tensor<4xf64>) -> ()
  return
}
// CHECK: error: cannot compile 'test.op' to machine code

// -----

func.func @mixed(%a: memref<2x2xf32>, %c: memref<2x2xf64>) {
  linalg.copy ins(%a : memref<2x2xf32>) outs(%c : memref<2x2xf64>)
  return
}
// CHECK: arith.extf
