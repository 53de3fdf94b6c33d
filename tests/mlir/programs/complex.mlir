func.func @exponentials(%z: complex<f64>, %w: complex<f64>) -> complex<f64> {
  %exp = complex.exp %z : complex<f64>
  %with_exp = complex.mul %w, %exp : complex<f64>
  %expm1 = complex.expm1 %z : complex<f64>
  %with_expm1 = complex.mul %with_exp, %expm1 : complex<f64>
  %log = complex.log %z : complex<f64>
  %with_log = complex.mul %with_expm1, %log : complex<f64>
  %log1p = complex.log1p %z : complex<f64>
  %with_log1p = complex.mul %with_log, %log1p : complex<f64>
  return %with_log1p : complex<f64>
}

func.func @roots(%z: complex<f64>, %w: complex<f64>) -> complex<f64> {
  %sqrt = complex.sqrt %z : complex<f64>
  %with_sqrt = complex.mul %w, %sqrt : complex<f64>
  %rsqrt = complex.rsqrt %w : complex<f64>
  %with_rsqrt = complex.mul %with_sqrt, %rsqrt : complex<f64>
  %sign = complex.sign %z : complex<f64>
  %with_sign = complex.mul %with_rsqrt, %sign : complex<f64>
  %conj = complex.conj %z : complex<f64>
  %with_conj = complex.mul %with_sign, %conj : complex<f64>
  %neg = complex.neg %z : complex<f64>
  %with_neg = complex.mul %with_conj, %neg : complex<f64>
  return %with_neg : complex<f64>
}

func.func @circular(%z: complex<f64>, %w: complex<f64>) -> complex<f64> {
  %sin = complex.sin %z : complex<f64>
  %with_sin = complex.mul %w, %sin : complex<f64>
  %cos = complex.cos %z : complex<f64>
  %with_cos = complex.mul %with_sin, %cos : complex<f64>
  %tan = complex.tan %z : complex<f64>
  %with_tan = complex.mul %with_cos, %tan : complex<f64>
  %tanh = complex.tanh %z : complex<f64>
  %with_tanh = complex.mul %with_tan, %tanh : complex<f64>
  return %with_tanh : complex<f64>
}

func.func @binary(%z: complex<f64>, %w: complex<f64>) -> complex<f64> {
  %c = complex.constant [0.25, -3.0] : complex<f64>
  %0 = complex.pow %z, %w : complex<f64>
  %1 = complex.atan2 %z, %w : complex<f64>
  %2 = complex.sub %0, %1 : complex<f64>
  %3 = complex.add %w, %c : complex<f64>
  %r = complex.div %2, %3 : complex<f64>
  return %r : complex<f64>
}

func.func @polar(%z: complex<f64>, %w: complex<f64>) -> complex<f64> {
  %size = complex.abs %z : complex<f64>
  %angle = complex.angle %w : complex<f64>
  %re = complex.re %w : complex<f64>
  %im = complex.im %z : complex<f64>
  %a = complex.create %size, %angle : complex<f64>
  %b = complex.create %im, %re : complex<f64>
  %differ = complex.neq %z, %w : complex<f64>
  %chosen = arith.select %differ, %a, %z : complex<f64>
  %r = complex.mul %chosen, %b : complex<f64>
  return %r : complex<f64>
}

func.func @horner(%p: memref<?xcomplex<f64>>, %z: complex<f64>) -> complex<f64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %p, %c0 : memref<?xcomplex<f64>>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %z) -> (complex<f64>) {
    %c = memref.load %p[%i] : memref<?xcomplex<f64>>
    %scaled = complex.mul %sum, %z : complex<f64>
    %next = complex.add %scaled, %c : complex<f64>
    memref.store %next, %p[%c1] : memref<?xcomplex<f64>>
    scf.yield %next : complex<f64>
  }
  return %r : complex<f64>
}

func.func @weighted(%a: tensor<2xcomplex<f32>>) -> tensor<complex<f32>> {
  %weights = arith.constant dense<[(1.0, 2.0), (-0.5, 0.25)]> : tensor<2xcomplex<f32>>
  %zero = arith.constant dense<(0.0, 0.0)> : tensor<complex<f32>>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]} ins(%a, %weights : tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>) outs(%zero : tensor<complex<f32>>) {
  ^bb0(%z: complex<f32>, %w: complex<f32>, %sum: complex<f32>):
    %ratio = complex.div %w, %z : complex<f32>
    %next = complex.add %sum, %ratio : complex<f32>
    linalg.yield %next : complex<f32>
  } -> tensor<complex<f32>>
  return %r : tensor<complex<f32>>
}
