// RUN: xdsl-opt %s -p ad-look-ahead | filecheck %s

func.func @early(%x: memref<?xf64> {llvm.noalias}, %y: memref<?xf64> {llvm.noalias}, %n: index) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %n step %c4 {
    %v = vector.load %x[%i] : memref<?xf64>, vector<4xf64>
    %t0 = math.sqrt %v : vector<4xf64>
    %t1 = arith.mulf %t0, %v : vector<4xf64>
    %t2 = arith.mulf %t1, %v : vector<4xf64>
    %t3 = arith.mulf %t2, %v : vector<4xf64>
    %t4 = arith.mulf %t3, %v : vector<4xf64>
    %t5 = arith.mulf %t4, %v : vector<4xf64>
    %t6 = arith.mulf %t5, %v : vector<4xf64>
    %t7 = arith.mulf %t6, %v : vector<4xf64>
    %t8 = arith.mulf %t7, %v : vector<4xf64>
    %t9 = arith.mulf %t8, %v : vector<4xf64>
    %t10 = arith.mulf %t9, %v : vector<4xf64>
    %t11 = arith.mulf %t10, %v : vector<4xf64>
    %t12 = arith.mulf %t11, %v : vector<4xf64>
    vector.store %t12, %y[%i] : memref<?xf64>, vector<4xf64>
  } {ad.tuned}
  func.return
}
// CHECK-LABEL: @early
// CHECK:         scf.if
// CHECK-NEXT:      vector.load %x[%c0]
// CHECK-NEXT:      %[[FIRST:.*]] = math.sqrt
// CHECK-NEXT:      scf.for {{.*}} iter_args(%[[ROOT:.*]] = %[[FIRST]])
// CHECK:             %[[NEXT:.*]] = arith.select
// CHECK-NEXT:        vector.load %x[%[[NEXT]]]
// CHECK-NEXT:        %[[AHEAD:.*]] = math.sqrt
// CHECK:             arith.mulf %[[ROOT]],
// CHECK:             scf.yield %[[AHEAD]]

// The loop writes to the buffer that the root comes from.
func.func @in_place(%x: memref<?xf64> {llvm.noalias}, %y: memref<?xf64> {llvm.noalias}, %n: index) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %n step %c4 {
    %v = vector.load %x[%i] : memref<?xf64>, vector<4xf64>
    %t0 = math.sqrt %v : vector<4xf64>
    %t1 = arith.mulf %t0, %v : vector<4xf64>
    %t2 = arith.mulf %t1, %v : vector<4xf64>
    %t3 = arith.mulf %t2, %v : vector<4xf64>
    %t4 = arith.mulf %t3, %v : vector<4xf64>
    %t5 = arith.mulf %t4, %v : vector<4xf64>
    %t6 = arith.mulf %t5, %v : vector<4xf64>
    %t7 = arith.mulf %t6, %v : vector<4xf64>
    %t8 = arith.mulf %t7, %v : vector<4xf64>
    %t9 = arith.mulf %t8, %v : vector<4xf64>
    %t10 = arith.mulf %t9, %v : vector<4xf64>
    %t11 = arith.mulf %t10, %v : vector<4xf64>
    %t12 = arith.mulf %t11, %v : vector<4xf64>
    vector.store %t12, %x[%i] : memref<?xf64>, vector<4xf64>
  } {ad.tuned}
  func.return
}
// CHECK-LABEL: @in_place
// CHECK-NOT:     iter_args
