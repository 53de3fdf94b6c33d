// RUN: xdsl-opt %s -p 'ad-peel{simplify=true}' | filecheck %s

func.func @rotate(%x: memref<?xf64>, %y: memref<?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %next = arith.addi %i, %c1 : index
    %wrapped = arith.remsi %next, %n : index
    %value = memref.load %x[%wrapped] : memref<?xf64>
    memref.store %value, %y[%i] : memref<?xf64>
  }
  func.return
}

// Before the last iteration, `(i + 1) % n` is `i + 1`.
// CHECK:      %[[LAST:.*]] = arith.subi %n, %c1
// CHECK:      scf.for %i = %c0 to %[[LAST]]
// CHECK-NEXT:   %next = arith.addi %i, %c1
// CHECK-NEXT:   memref.load %x[%next]

// The last one runs in a copy of the loop as it was.
// CHECK:      scf.for %{{.*}} to %n
// CHECK:        arith.remsi
