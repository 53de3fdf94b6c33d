// Each public function takes four numbers and a count of steps.
!b = memref<?xf64>

// to[i] = from[i] + 0.05 sin(from[i] + from[i + 1] * from[0]), cyclically. They may be one buffer.
func.func private @step(%from: !b, %to: !b) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %from, %c0 : !b
  scf.for %i = %c0 to %n step %c1 {
    %after = arith.addi %i, %c1 : index
    %j = arith.remui %after, %n : index
    %a = memref.load %from[%i] : !b
    %b = memref.load %from[%j] : !b
    %first = memref.load %from[%c0] : !b
    %product = arith.mulf %b, %first : f64
    %sum = arith.addf %a, %product : f64
    %sine = math.sin %sum : f64
    %h = arith.constant 0.05 : f64
    %part = arith.mulf %sine, %h : f64
    %next = arith.addf %a, %part : f64
    memref.store %next, %to[%i] : !b
  }
  func.return
}

func.func private @copy(%x: !b) -> !b {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : !b
  %u = memref.alloc(%n) : !b
  memref.copy %x, %u : !b to !b
  func.return %u : !b
}

func.func private @finish(%u: !b) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.load %u[%c0] : !b
  %b = memref.load %u[%c1] : !b
  %product = arith.mulf %a, %b : f64
  memref.dealloc %u : !b
  func.return %product : f64
}

func.func @returned(%x: !b, %steps: index) -> !b {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %u = func.call @copy(%x) : (!b) -> !b
  scf.for %t = %c0 to %steps step %c1 {
    func.call @step(%u, %u) : (!b, !b) -> ()
  }
  func.return %u : !b
}

func.func @in_place(%x: !b, %steps: index) -> f64 {
  %u = func.call @returned(%x, %steps) : (!b, index) -> !b
  %r = func.call @finish(%u) : (!b) -> f64
  func.return %r : f64
}

func.func @from_number(%x: f64, %steps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %u = memref.alloc(%c2) : !b
  linalg.fill ins(%x : f64) outs(%u : !b)
  %r = func.call @in_place(%u, %steps) : (!b, index) -> f64
  memref.dealloc %u : !b
  func.return %r : f64
}

// A `while` loop that swaps two buffers.
func.func @swapped(%x: !b, %steps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %u = func.call @copy(%x) : (!b) -> !b
  %v = func.call @copy(%x) : (!b) -> !b
  %count, %last, %spare = scf.while (%t = %c0, %a = %u, %b = %v) : (index, !b, !b) -> (index, !b, !b) {
    %more = arith.cmpi slt, %t, %steps : index
    scf.condition(%more) %t, %a, %b : index, !b, !b
  } do {
  ^bb0(%t: index, %a: !b, %b: !b):
    func.call @step(%a, %b) : (!b, !b) -> ()
    %later = arith.addi %t, %c1 : index
    scf.yield %later, %b, %a : index, !b, !b
  }
  memref.dealloc %spare : !b
  %r = func.call @finish(%last) : (!b) -> f64
  func.return %r : f64
}

memref.global "private" @state : memref<4xf64> = uninitialized

// A cycle with two entries, on a global.
func.func @tangled(%x: !b, %steps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %global = memref.get_global @state : memref<4xf64>
  %fixed = memref.cast %x : !b to memref<4xf64>
  memref.copy %fixed, %global : memref<4xf64> to memref<4xf64>
  %u = memref.cast %global : memref<4xf64> to !b
  %start = memref.load %x[%c1] : !b
  %parity = arith.andi %steps, %c1 : index
  %is_odd = arith.cmpi ne, %parity, %c0 : index
  cf.cond_br %is_odd, ^advance(%steps, %start : index, f64), ^test(%steps, %start : index, f64)
^advance(%left: index, %y: f64):
  func.call @step(%u, %u) : (!b, !b) -> ()
  %fewer = arith.subi %left, %c1 : index
  cf.br ^test(%fewer, %y : index, f64)
^test(%remaining: index, %z: f64):
  %cell = memref.load %u[%c1] : !b
  %sum = arith.addf %z, %cell : f64
  %sine = math.sin %sum : f64
  %more = arith.cmpi sgt, %remaining, %c0 : index
  cf.cond_br %more, ^advance(%remaining, %sine : index, f64), ^end
^end:
  func.return %sine : f64
}

// About `count` steps, by halves.
func.func private @halves(%u: !b, %count: index) {
  %c1 = arith.constant 1 : index
  %splits = arith.cmpi sgt, %count, %c1 : index
  scf.if %splits {
    %half = arith.shrui %count, %c1 : index
    %rest = arith.subi %count, %half : index
    %scratch = func.call @copy(%u) : (!b) -> !b
    func.call @halves(%scratch, %half) : (!b, index) -> ()
    memref.copy %scratch, %u : !b to !b
    memref.dealloc %scratch : !b
    func.call @halves(%u, %rest) : (!b, index) -> ()
  } else {
    func.call @step(%u, %u) : (!b, !b) -> ()
  }
  func.return
}

func.func @recursive(%x: !b, %steps: index) -> f64 {
  %u = func.call @copy(%x) : (!b) -> !b
  func.call @halves(%u, %steps) : (!b, index) -> ()
  %r = func.call @finish(%u) : (!b) -> f64
  func.return %r : f64
}

// The state is a tensor, and another stays the same.
func.func @tensors(%x: tensor<4xf64>, %steps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %u = scf.for %t = %c0 to %steps step %c1 iter_args(%a = %x) -> tensor<4xf64> {
    %product = arith.mulf %a, %x : tensor<4xf64>
    %cosine = math.cos %product : tensor<4xf64>
    %first = tensor.extract %a[%c0] : tensor<4xf64>
    %next = tensor.insert %first into %cosine[%c1] : tensor<4xf64>
    scf.yield %next : tensor<4xf64>
  }
  %r = tensor.extract %u[%c1] : tensor<4xf64>
  func.return %r : f64
}

// A short loop around a long one, on numbers alone.
func.func @nested(%x: !b, %steps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : !b
  %start = arith.constant 0.5 : f64
  %r = scf.for %round = %c0 to %n step %c1 iter_args(%a = %start) -> f64 {
    %rate = memref.load %x[%round] : !b
    %end = scf.for %t = %c0 to %steps step %c1 iter_args(%y = %a) -> f64 {
      %sum = arith.addf %y, %rate : f64
      %sine = math.sin %sum : f64
      scf.yield %sine : f64
    }
    scf.yield %end : f64
  }
  func.return %r : f64
}

// Each step makes the next buffer, and leaves the last.
func.func @leaking(%x: !b, %steps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = func.call @copy(%x) : (!b) -> !b
  %u = scf.for %t = %c0 to %steps step %c1 iter_args(%old = %first) -> !b {
    %new = func.call @copy(%old) : (!b) -> !b
    func.call @step(%old, %new) : (!b, !b) -> ()
    scf.yield %new : !b
  }
  %r = func.call @finish(%u) : (!b) -> f64
  func.return %r : f64
}

// The same, but no derivative passes through the loop.
func.func @constant_loop(%y: f64, %x: !b, %steps: index) -> f64 {
  %factor = func.call @leaking(%x, %steps) : (!b, index) -> f64
  %r = arith.mulf %y, %factor : f64
  func.return %r : f64
}

memref.global "private" constant @weights : memref<4xf64> = dense<[0.1, 0.2, 0.3, 0.4]>

// One function is given the state, the argument and a constant, of which two cannot be written.
func.func @read_only(%x: !b, %steps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %u = func.call @copy(%x) : (!b) -> !b
  %v = func.call @copy(%x) : (!b) -> !b
  %constant = memref.get_global @weights : memref<4xf64>
  %weights = memref.cast %constant : memref<4xf64> to !b
  %is_short = arith.cmpi ult, %steps, %c1 : index
  %either = arith.select %is_short, %v, %weights : !b
  scf.for %t = %c0 to %steps step %c1 {
    func.call @step(%weights, %v) : (!b, !b) -> ()
    func.call @step(%either, %v) : (!b, !b) -> ()
    func.call @step(%x, %v) : (!b, !b) -> ()
    func.call @step(%u, %u) : (!b, !b) -> ()
  }
  %a = func.call @finish(%u) : (!b) -> f64
  %b = func.call @finish(%v) : (!b) -> f64
  %r = arith.mulf %a, %b : f64
  func.return %r : f64
}

// Each step makes the next buffer, and frees the last.
func.func @reallocated(%x: !b, %steps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = func.call @copy(%x) : (!b) -> !b
  %u = scf.for %t = %c0 to %steps step %c1 iter_args(%old = %first) -> !b {
    %new = func.call @copy(%old) : (!b) -> !b
    func.call @step(%old, %new) : (!b, !b) -> ()
    memref.dealloc %old : !b
    scf.yield %new : !b
  }
  %r = func.call @finish(%u) : (!b) -> f64
  func.return %r : f64
}


// It reads the first half of a buffer and writes the second, which its pieces do not show.
func.func @halves_apart(%x: !b, %steps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c100 = arith.constant 100 : index
  %cells = memref.alloc() : memref<200xf64>
  %rate = memref.load %x[%c2] : !b
  linalg.fill ins(%rate : f64) outs(%cells : memref<200xf64>)
  %start = memref.load %x[%c0] : !b
  %r = scf.for %i = %c0 to %c100 step %c1 iter_args(%y = %start) -> f64 {
    %cell = memref.load %cells[%i] : memref<200xf64>
    %sum = arith.addf %y, %cell : f64
    %sine = math.sin %sum : f64
    %j = arith.addi %i, %c100 : index
    memref.store %sine, %cells[%j] : memref<200xf64>
    scf.yield %sine : f64
  } {ad.checkpoint}
  %early = memref.load %cells[%c100] : memref<200xf64>
  memref.dealloc %cells : memref<200xf64>
  %product = arith.mulf %r, %early : f64
  func.return %product : f64
}
