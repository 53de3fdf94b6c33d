// Each function takes `steps` steps, and makes arrays of 300 numbers in each.

func.func private @filled(%scale: f64) -> !rt.ref attributes {no_inline} {
  %c0 = arith.constant 0 : i64
  %c8 = arith.constant 8 : i64
  %size = arith.constant 2400 : i64
  %array = rt.alloc %size
  scf.for %at = %c0 to %size step %c8 : i64 {
    rt.store %scale, %array[%at] : f64
  }
  func.return %array : !rt.ref
}

// The square of x times 0.999 to the power of `steps`. Nothing is read again.
func.func @linear(%x: f64, %steps: i64) -> f64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %size = arith.constant 2400 : i64
  %rate = arith.constant 0.999 : f64
  %first = func.call @filled(%x) : (f64) -> !rt.ref
  %last = scf.for %step = %c0 to %steps step %c1 iter_args(%old = %first) -> !rt.ref : i64 {
    %new = rt.alloc %size
    scf.for %at = %c0 to %size step %c8 : i64 {
      %before = rt.load %old[%at] : f64
      %after = arith.mulf %before, %rate : f64
      rt.store %after, %new[%at] : f64
    }
    rt.release %old
    scf.yield %new : !rt.ref
  }
  %y = rt.load %last[%c0] : f64
  rt.release %last
  %square = arith.mulf %y, %y : f64
  func.return %square : f64
}

// The logistic map, x (1 - x), again and again. Each state is read again.
func.func @nonlinear(%x: f64, %steps: i64) -> f64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %size = arith.constant 2400 : i64
  %one = arith.constant 1.0 : f64
  %first = func.call @filled(%x) : (f64) -> !rt.ref
  %last = scf.for %step = %c0 to %steps step %c1 iter_args(%old = %first) -> !rt.ref : i64 {
    %new = rt.alloc %size
    scf.for %at = %c0 to %size step %c8 : i64 {
      %before = rt.load %old[%at] : f64
      %rest = arith.subf %one, %before : f64
      %after = arith.mulf %before, %rest : f64
      rt.store %after, %new[%at] : f64
    }
    rt.release %old
    scf.yield %new : !rt.ref
  }
  %y = rt.load %last[%c0] : f64
  rt.release %last
  func.return %y : f64
}

// As `nonlinear`, by recursion, with one number read from an array that a callee has made.
func.func @recursive(%x: f64, %steps: i64) -> f64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %one = arith.constant 1.0 : f64
  %is_last = arith.cmpi eq, %steps, %c1 : i64
  %y = scf.if %is_last -> f64 {
    %array = func.call @filled(%x) : (f64) -> !rt.ref
    %before = rt.load %array[%c0] : f64
    rt.release %array
    %rest = arith.subf %one, %before : f64
    %after = arith.mulf %before, %rest : f64
    scf.yield %after : f64
  } else {
    %half = arith.divsi %steps, %c2 : i64
    %others = arith.subi %steps, %half : i64
    %middle = func.call @recursive(%x, %half) : (f64, i64) -> f64
    %end = func.call @recursive(%middle, %others) : (f64, i64) -> f64
    scf.yield %end : f64
  }
  func.return %y : f64
}

// As `nonlinear`, through a buffer of each step's own.
func.func @buffered(%x: f64, %steps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = arith.constant 300 : index
  %zero = arith.constant 0.0 : f64
  %weight = arith.constant 300.0 : f64
  %y = scf.for %step = %c0 to %steps step %c1 iter_args(%old = %x) -> f64 {
    %buffer = memref.alloc() : memref<300xf64>
    scf.for %i = %c0 to %count step %c1 {
      memref.store %old, %buffer[%i] : memref<300xf64>
    }
    %sum = scf.for %i = %c0 to %count step %c1 iter_args(%total = %zero) -> f64 {
      %each = memref.load %buffer[%i] : memref<300xf64>
      %square = arith.mulf %each, %each : f64
      %next = arith.addf %total, %square : f64
      scf.yield %next : f64
    }
    memref.dealloc %buffer : memref<300xf64>
    %mean = arith.divf %sum, %weight : f64
    %new = arith.subf %old, %mean : f64
    scf.yield %new : f64
  }
  func.return %y : f64
}
