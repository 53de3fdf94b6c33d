// RUN: xdsl-opt %s -p ad-unbranch-sums | filecheck %s
// RUN: xdsl-opt %s -p 'ad-unbranch-sums{fastmath=true}' | filecheck %s --check-prefix FREE

func.func @masked(%x: memref<?xf64>, %n: index, %start: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%total = %start) -> (f64) {
    %v = memref.load %x[%i] : memref<?xf64>
    %counts = arith.cmpf ogt, %v, %start : f64
    %next = scf.if %counts -> (f64) {
      %term = math.sqrt %v : f64
      %less = arith.subf %total, %term : f64
      scf.yield %less : f64
    } else {
      scf.yield %total : f64
    }
    scf.yield %next : f64
  }
  func.return %sum : f64
}
// CHECK:      %term = math.sqrt
// CHECK-NEXT: %[[MINUS:.*]] = arith.negf %term
// CHECK-NEXT: scf.yield %[[MINUS]]
// CHECK-NEXT: } else {
// CHECK-NEXT: %[[NOTHING:.*]] = arith.constant -0.0
// CHECK-NEXT: scf.yield %[[NOTHING]]
// CHECK-NEXT: }
// CHECK-NEXT: %[[SUM:.*]] = arith.addf %total, %next
// CHECK-NEXT: scf.yield %[[SUM]]
// FREE:       %less = arith.subf %total, %term
