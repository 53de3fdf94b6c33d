// RUN: xdsl-opt %s -p ad-mark-checkpoints | filecheck %s

func.func @main(%x: f64, %n: index) -> f64 {
  %slope = ad.gradient @simulate(%x, %n) wrt [0] of [0] : (f64, index) -> (f64)
  func.return %slope : f64
}

// The outermost loop of the differentiated function is marked.
// CHECK-LABEL: func.func private @simulate
// CHECK:       scf.for
// CHECK:       } {ad.checkpoint}
func.func private @simulate(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = func.call @warm_up(%x, %n) : (f64, index) -> f64
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%state = %start) -> (f64) {
    %next = func.call @step(%state, %n) : (f64, index) -> f64
    scf.yield %next : f64
  }
  func.return %end : f64
}

// So is that of a function which it calls outside any loop.
// CHECK-LABEL: func.func private @warm_up
// CHECK:       scf.for
// CHECK:       } {ad.checkpoint}
func.func private @warm_up(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%state = %x) -> (f64) {
    %next = math.cos %state : f64
    scf.yield %next : f64
  }
  func.return %end : f64
}

// This loop only ever runs inside another.
// CHECK-LABEL: func.func private @step
// CHECK-NOT:   ad.checkpoint
func.func private @step(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%state = %x) -> (f64) {
    %next = math.sin %state : f64
    scf.yield %next : f64
  }
  func.return %end : f64
}
