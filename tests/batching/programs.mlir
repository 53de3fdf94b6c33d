#each = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

// tanh(m x), of any size.
func.func @layer(%x: tensor<?xf64>, %m: tensor<?x?xf64>) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %rows = tensor.dim %m, %c0 : tensor<?x?xf64>
  %zeros = tensor.splat %zero[%rows] : tensor<?xf64>
  %z = linalg.matvec ins(%m, %x : tensor<?x?xf64>, tensor<?xf64>) outs(%zeros : tensor<?xf64>) -> tensor<?xf64>
  %y = math.tanh %z : tensor<?xf64>
  return %y : tensor<?xf64>
}

// x[i] x[i + 2]
func.func @stencil(%x: tensor<?xf64>) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %x, %c0 : tensor<?xf64>
  %m = arith.subi %n, %c2 : index
  %left = tensor.extract_slice %x[0] [%m] [1] : tensor<?xf64> to tensor<?xf64>
  %right = tensor.extract_slice %x[2] [%m] [1] : tensor<?xf64> to tensor<?xf64>
  %y = arith.mulf %left, %right : tensor<?xf64>
  return %y : tensor<?xf64>
}

// The sum of the square roots in each row.
func.func @roots(%x: tensor<9x3xf64>) -> tensor<9xf64> {
  %zeros = arith.constant dense<0.0> : tensor<9xf64>
  %y = linalg.generic {indexing_maps = [#each, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<9x3xf64>) outs(%zeros : tensor<9xf64>) {
  ^bb0(%e: f64, %sum: f64):
    %root = math.sqrt %e : f64
    %next = arith.addf %sum, %root : f64
    linalg.yield %next : f64
  } -> tensor<9xf64>
  return %y : tensor<9xf64>
}

// The sum of x[i]^(2^n)
func.func @squared(%x: tensor<9xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%p = %x) -> (tensor<9xf64>) {
    %next = arith.mulf %p, %p : tensor<9xf64>
    scf.yield %next : tensor<9xf64>
  }
  %zero = arith.constant dense<0.0> : tensor<f64>
  %sum = linalg.reduce ins(%y : tensor<9xf64>) outs(%zero : tensor<f64>) dimensions = [0]
    (%e: f64, %total: f64) {
      %next = arith.addf %total, %e : f64
      linalg.yield %next : f64
    }
  %result = tensor.extract %sum[] : tensor<f64>
  return %result : f64
}

// x[i]^2
func.func @chosen(%x: tensor<3xf64>, %i: index) -> f64 {
  %e = tensor.extract %x[%i] : tensor<3xf64>
  %y = arith.mulf %e, %e : f64
  return %y : f64
}

// x, whose registered derivative is 3.
func.func @through(%x: tensor<3xf64>) -> tensor<3xf64> {
  return %x : tensor<3xf64>
}
func.func private @through_vjp(%x: tensor<3xf64>, %seed: tensor<3xf64>) -> tensor<3xf64> {
  %three = arith.constant dense<3.0> : tensor<3xf64>
  %slope = arith.mulf %seed, %three : tensor<3xf64>
  return %slope : tensor<3xf64>
}
ad.witness @through wrt [0] of [0] vjp @through_vjp

// x^2, by way of memory.
func.func @stored(%x: tensor<?xf64>) -> tensor<?xf64> {
  %buffer = bufferization.to_memref %x : memref<?xf64>
  %copy = bufferization.to_tensor %buffer : memref<?xf64>
  %y = arith.mulf %x, %copy : tensor<?xf64>
  return %y : tensor<?xf64>
}

func.func @lanes(%x: vector<2x3xf32>) -> vector<2x3xf32> {
  %y = arith.mulf %x, %x : vector<2x3xf32>
  return %y : vector<2x3xf32>
}

func.func @turned(%z: complex<f64>) -> complex<f64> {
  %y = complex.mul %z, %z : complex<f64>
  return %y : complex<f64>
}

// x^2, by way of a buffer that it never frees.
func.func @forgetful(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %scratch = memref.alloc(%n) : memref<?xf64>
  linalg.fill ins(%x : f64) outs(%scratch : memref<?xf64>)
  %e = memref.load %scratch[%c0] : memref<?xf64>
  %y = arith.mulf %e, %x : f64
  return %y : f64
}
