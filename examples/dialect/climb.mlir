// The height gained in `steps` steps, each of which makes the path steeper.
func.func @climb(%degrees: f64, %steps: index) -> f64 {
  %zero = arith.constant 0.0 : f64
  %height = memref.alloca() : memref<f64>
  memref.store %zero, %height[] : memref<f64>
  %first = demo.degrees %degrees
  %last = demo.repeat %steps from %first : !demo.angle {
  ^bb0(%angle: !demo.angle):
    %rise = demo.slope %angle
    demo.deposit %rise into %height
    %so_far = memref.load %height[] : memref<f64>
    %factor = demo.softplus %so_far
    %steeper = arith.mulf %degrees, %factor : f64
    %next = demo.degrees %steeper
    demo.yield %next : !demo.angle
  }
  %result = memref.load %height[] : memref<f64>
  return %result : f64
}

ad.witness @climb wrt [0] of [0]
