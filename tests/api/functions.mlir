// x^n y
func.func @power(%x: f64, %n: index, %y: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %result = scf.for %i = %c0 to %n step %c1 iter_args(%product = %y) -> (f64) {
    %next = arith.mulf %product, %x : f64
    scf.yield %next : f64
  }
  return %result : f64
}

// (x y, its integer part, sin x)
func.func @several(%x: f64, %y: f64) -> (f64, i64, f64) {
  %product = arith.mulf %x, %y : f64
  %whole = arith.fptosi %product : f64 to i64
  %sine = math.sin %x : f64
  return %product, %whole, %sine : f64, i64, f64
}

func.func @rounded(%x: f64) -> i64 {
  %whole = arith.fptosi %x : f64 to i64
  return %whole : i64
}

// The running products of x, times k.
func.func @products(%x: memref<?xf64>, %k: f64) -> memref<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : memref<?xf64>
  %out = memref.alloc(%n) : memref<?xf64>
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%product = %k) -> (f64) {
    %value = memref.load %x[%i] : memref<?xf64>
    %next = arith.mulf %product, %value : f64
    memref.store %next, %out[%i] : memref<?xf64>
    scf.yield %next : f64
  }
  return %out : memref<?xf64>
}

// to[0] *= from[0], and then to[0] from[0]
func.func @overwrite(%to: memref<?xf64>, %from: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %a = memref.load %to[%c0] : memref<?xf64>
  %b = memref.load %from[%c0] : memref<?xf64>
  %product = arith.mulf %a, %b : f64
  memref.store %product, %to[%c0] : memref<?xf64>
  %c = memref.load %to[%c0] : memref<?xf64>
  %d = memref.load %from[%c0] : memref<?xf64>
  %result = arith.mulf %c, %d : f64
  return %result : f64
}

// Squares x[0] in place, and returns its argument.
func.func @square_first(%x: memref<?xf64>) -> memref<?xf64> {
  %c0 = arith.constant 0 : index
  %a = memref.load %x[%c0] : memref<?xf64>
  %square = arith.mulf %a, %a : f64
  memref.store %square, %x[%c0] : memref<?xf64>
  return %x : memref<?xf64>
}

// a[i] b[1], with a layout
func.func @pick(%a: memref<?xf64, strided<[?], offset: ?>>, %b: memref<?xf64>, %i: index) -> f64 {
  %c1 = arith.constant 1 : index
  %left = memref.load %a[%i] : memref<?xf64, strided<[?], offset: ?>>
  %right = memref.load %b[%c1] : memref<?xf64>
  %product = arith.mulf %left, %right : f64
  return %product : f64
}

func.func @matvec(%m: tensor<2x3xf64>, %v: tensor<3xf64>) -> tensor<2xf64> {
  %zeros = arith.constant dense<0.0> : tensor<2xf64>
  %result = linalg.matvec ins(%m, %v : tensor<2x3xf64>, tensor<3xf64>) outs(%zeros : tensor<2xf64>) -> tensor<2xf64>
  return %result : tensor<2xf64>
}

func.func @squares(%x: tensor<?xf32>) -> tensor<?xf32> {
  %result = arith.mulf %x, %x : tensor<?xf32>
  return %result : tensor<?xf32>
}

func.func @positive(%x: f64) -> f64 {
  %zero = arith.constant 0.0 : f64
  %ok = arith.cmpf ogt, %x, %zero : f64
  cf.assert %ok, "x must be positive"
  %result = math.log %x : f64
  return %result : f64
}

// The registered derivative of this square is 3 x.
func.func @misregistered(%x: f64) -> f64 {
  %square = arith.mulf %x, %x : f64
  return %square : f64
}

func.func private @misregistered_vjp(%x: f64, %seed: f64) -> f64 {
  %three = arith.constant 3.0 : f64
  %slope = arith.mulf %three, %x : f64
  %adjoint = arith.mulf %slope, %seed : f64
  return %adjoint : f64
}

ad.witness @misregistered wrt [0] of [0] vjp @misregistered_vjp

// The sum of the roots of the positive elements.
func.func @roots(%x: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %x, %c0 : memref<?xf64>
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> (f64) {
    %value = memref.load %x[%i] : memref<?xf64>
    %root = math.sqrt %value : f64
    %positive = arith.cmpf ogt, %value, %zero : f64
    %term = arith.select %positive, %root, %zero : f64
    %next = arith.addf %sum, %term : f64
    scf.yield %next : f64
  }
  return %total : f64
}
