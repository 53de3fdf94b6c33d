// RUN: xdsl-opt %s -p ad-skip-zeros | xdsl-opt | filecheck %s

// The buffer that is filled only for the reverse loop goes under the test too. The sum that the
// loop carries comes out as it went in.
func.func @chosen(%x: memref<?xf64> {llvm.noalias}, %dx: memref<?xf64> {llvm.noalias},
                  %n: index, %wins: i1, %seed: f64, %ds: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %saved = memref.alloc(%n) : memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    %v = memref.load %x[%i] : memref<?xf64>
    %e = math.exp %v : f64
    memref.store %e, %saved[%i] : memref<?xf64>
  }
  %adjoint = arith.select %wins, %seed, %zero : f64
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%so_far = %ds) -> (f64) {
    %e = memref.load %saved[%i] : memref<?xf64>
    %term = ad.scale %adjoint by %e : f64
    %old = memref.load %dx[%i] : memref<?xf64>
    %new = ad.add %old, %term : f64
    memref.store %new, %dx[%i] : memref<?xf64>
    %next = ad.add %so_far, %term : f64
    scf.yield %next : f64
  }
  memref.dealloc %saved : memref<?xf64>
  func.return %sum : f64
}
// CHECK-LABEL: @chosen
// CHECK-NOT:     scf.for
// CHECK:         %[[BITS:.*]] = arith.bitcast %adjoint
// CHECK:         %[[ANY:.*]] = arith.cmpi ne, %[[BITS]]
// CHECK-NEXT:    %[[SUM:.*]] = scf.if %[[ANY]]
// CHECK:           memref.alloc
// CHECK:           math.exp
// CHECK:           ad.scale
// CHECK:           memref.dealloc
// CHECK:         } else {
// CHECK-NEXT:      scf.yield %ds
// CHECK-NEXT:    ad.shortcut
// CHECK-NEXT:    func.return %[[SUM]]

// In turn: an adjoint that is seldom zero, a loop that clears cells, one that may trap, and a
// pole that has lost its guard.
func.func @stays(%dx: memref<?xf64>, %n: index, %wins: i1, %seed: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %adjoint = arith.select %wins, %seed, %zero : f64
  %dense = ad.add %adjoint, %seed : f64
  scf.for %i = %c0 to %n step %c1 {
    %old = memref.load %dx[%i] : memref<?xf64>
    %new = ad.add %old, %dense : f64
    memref.store %new, %dx[%i] : memref<?xf64>
  }
  scf.for %i = %c0 to %n step %c1 {
    memref.store %adjoint, %dx[%i] : memref<?xf64>
  }
  scf.for %i = %c0 to %n step %c1 {
    rt.check %wins, "lost"
    %old = memref.load %dx[%i] : memref<?xf64>
    %new = ad.add %old, %adjoint : f64
    memref.store %new, %dx[%i] : memref<?xf64>
  }
  scf.for %i = %c0 to %n step %c1 {
    %term = ad.scale plain %adjoint by %seed {ad.at_pole} : f64
    %old = memref.load %dx[%i] : memref<?xf64>
    %new = ad.add %old, %term : f64
    memref.store %new, %dx[%i] : memref<?xf64>
  }
  func.return
}
// CHECK-LABEL: @stays
// CHECK-NOT:     scf.if
// CHECK:         func.return
