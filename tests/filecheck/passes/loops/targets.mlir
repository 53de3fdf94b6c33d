// RUN: python -m silad compile %s --grad kernel --wrt 0 --fastmath --target aarch64 --emit asm -o %t.s
// RUN: filecheck %s --check-prefix NEON < %t.s
// RUN: python -m silad compile %s --grad kernel --wrt 0 --fastmath --target x86_64 --cpu znver4 --emit asm -o %t.s
// RUN: filecheck %s --check-prefix AVX512 < %t.s

// Four registers of lanes run the recurrence, and the exponential is inline.
// NEON-NOT: bl exp
// NEON-COUNT-4: fmla v{{[0-9]+}}.2d
// NEON-NOT: bl exp

// AVX512-COUNT-4: vfmadd{{.*}}pd {{.*}}%zmm
// AVX512-NOT: call{{.*}}exp
func.func @kernel(%c: memref<?xf64>, %t: memref<?xf64>, %m: index, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> (f64) {
    %x = memref.load %t[%i] : memref<?xf64>
    %value = scf.for %j = %c0 to %m step %c1 iter_args(%p = %zero) -> (f64) {
      %k = memref.load %c[%j] : memref<?xf64>
      %q = arith.mulf %p, %x : f64
      %r = arith.addf %q, %k : f64
      scf.yield %r : f64
    }
    %e = math.exp %value : f64
    %u = arith.addf %s, %e : f64
    scf.yield %u : f64
  }
  func.return %sum : f64
}
