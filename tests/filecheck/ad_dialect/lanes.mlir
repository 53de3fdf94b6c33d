// RUN: xdsl-opt %s --split-input-file --verify-diagnostics | filecheck %s

func.func private @work(index, !ad.tape)

func.func @lanes(%tape: !ad.tape, %i: index) {
  %x = ad.read_cells %tape[%i + %i] : vector<4xf64>
  %less = ad.lanewise "arith.cmpf"(%x, %x) {predicate = 4 : i64} : vector<4xf64>, vector<4xf64> -> vector<4xi1>
  ad.write_cells %x, %tape[%i + %i] : vector<4xf64>
  ad.fork 2 times @work(%tape) : !ad.tape
  func.return
}
// CHECK:      %x = ad.read_cells %tape[%i + %i] : vector<4xf64>
// CHECK-NEXT: %less = ad.lanewise "arith.cmpf"(%x, %x) {predicate = 4 : i64} : vector<4xf64>, vector<4xf64> -> vector<4xi1>
// CHECK-NEXT: ad.write_cells %x, %tape[%i + %i] : vector<4xf64>
// CHECK-NEXT: ad.fork 2 times @work(%tape) : !ad.tape

// -----

func.func @takes_vectors_itself(%x: vector<4xf64>) {
  %y = ad.lanewise "arith.negf"(%x) {} : vector<4xf64> -> vector<4xf64>
  func.return
}
// CHECK: expected one of arith.cmpf

// -----

func.func @lanes_differ(%x: vector<4xi32>) {
  %y = ad.lanewise "arith.sitofp"(%x) {} : vector<4xi32> -> vector<2xf64>
  func.return
}
// CHECK: operands and result must have the same number of lanes
