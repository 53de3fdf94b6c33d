// RUN: xdsl-opt %s -p ad-mark-checkpoints | filecheck %s
// RUN: xdsl-opt %s -p 'ad-mark-checkpoints{segment_bytes=64}' | filecheck %s --check-prefix=SIZED

func.func @main(%x: f64, %n: index) -> (f64, f64) {
  %value, %slope = ad.gradient @simulate(%x, %n) wrt [0] : (f64, index) -> (f64, f64)
  %same, %tangent = ad.jvp @forwards(%x) wrt [0] of [0] tangents(%x : f64) : (f64) -> (f64, f64)
  func.return %slope, %tangent : f64, f64
}

// The differentiated function is marked, and its cycle becomes a loop.
// CHECK-LABEL: func.func private @simulate
// CHECK-SAME:  attributes {ad.checkpoint}
// CHECK:       scf.while
// SIZED:       @simulate({{.*}}) -> f64 attributes {ad.checkpoint = 64 : i64}
func.func private @simulate(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  cf.br ^step(%c0, %x : index, f64)
^step(%i: index, %state: f64):
  %energy, %next = ad.gradient @potential(%state) wrt [0] : (f64) -> (f64, f64)
  %j = arith.addi %i, %c1 : index
  %more = arith.cmpi slt, %j, %n : index
  cf.cond_br %more, ^step(%j, %next : index, f64), ^end
^end:
  func.return %next : f64
}

// This derivative is part of a step of the other.
// CHECK-LABEL: func.func private @potential
// CHECK-NOT:   ad.checkpoint
func.func private @potential(%x: f64) -> f64 {
  %y = math.cos %x : f64
  func.return %y : f64
}

// Forward mode has no tape.
// CHECK-LABEL: func.func private @forwards
// CHECK-NOT:   ad.checkpoint
func.func private @forwards(%x: f64) -> f64 {
  %y = math.sin %x : f64
  func.return %y : f64
}
