// RUN: xdsl-opt %s -p 'ad-merge-functions{least_saving=1}' --split-input-file | filecheck %s

// Constants that differ become parameters, also of callees. Zero and minus zero differ.
func.func private @scale1(%x: f64) -> f64 {
  %k = arith.constant 0.0 : f64
  %y = arith.mulf %x, %k : f64
  func.return %y : f64
}
func.func private @scale2(%x: f64) -> f64 {
  %k = arith.constant -0.0 : f64
  %y = arith.mulf %x, %k : f64
  func.return %y : f64
}
func.func private @unit1(%x: f64, %n: index) -> f64 {
  %two = arith.constant 2.0 : f64
  %r = scf.for %i = %n to %n step %n iter_args(%s = %x) -> (f64) {
    %a = func.call @scale1(%s) : (f64) -> f64
    %b = arith.addf %a, %two : f64
    %c = arith.mulf %b, %two : f64
    scf.yield %c : f64
  }
  func.return %r : f64
}
func.func private @unit2(%x: f64, %n: index) -> f64 {
  %three = arith.constant 3.0 : f64
  %two = arith.constant 2.0 : f64
  %r = scf.for %i = %n to %n step %n iter_args(%s = %x) -> (f64) {
    %a = func.call @scale2(%s) : (f64) -> f64
    %b = arith.addf %a, %two : f64
    %c = arith.mulf %b, %three : f64
    scf.yield %c : f64
  }
  func.return %r : f64
}
func.func @model(%x: f64, %n: index) -> f64 {
  %a = func.call @unit1(%x, %n) : (f64, index) -> f64
  %b = func.call @unit2(%a, %n) : (f64, index) -> f64
  func.return %b : f64
}
// CHECK:      func.func private @scale1(%x: f64, [[K:%.+]]: f64) -> f64 {
// CHECK:        arith.mulf %x, [[K]]
// CHECK-NOT:  @scale2
// CHECK:      func.func private @unit1(%x: f64, %n: index, [[A:%.+]]: f64, [[B:%.+]]: f64) -> f64 attributes {ad.merged}
// CHECK:        func.call @scale1(%s, [[A]])
// CHECK-NEXT:   arith.addf %a, %two
// CHECK-NEXT:   arith.mulf %b, [[B]]
// CHECK-NOT:  @unit2
// CHECK:      func.func @model
// CHECK-NEXT:   [[A1:%.+]] = arith.constant 0.000000e+00
// CHECK-NEXT:   [[B1:%.+]] = arith.constant 2.000000e+00
// CHECK-NEXT:   func.call @unit1(%x, %n, [[A1]], [[B1]])
// CHECK-NEXT:   [[A2:%.+]] = arith.constant -0.000000e+00
// CHECK-NEXT:   [[B2:%.+]] = arith.constant 3.000000e+00
// CHECK-NEXT:   func.call @unit1(%a, %n, [[A2]], [[B2]])

// -----

// A divisor stays a constant, so only the functions that agree on it are merged.
func.func private @by3(%x: index) -> index {
  %k = arith.constant 3 : index
  %r = scf.for %i = %x to %x step %x iter_args(%s = %x) -> (index) {
    %y = arith.remsi %s, %k : index
    scf.yield %y : index
  }
  func.return %r : index
}
func.func private @by5(%x: index) -> index {
  %k = arith.constant 5 : index
  %r = scf.for %i = %x to %x step %x iter_args(%s = %x) -> (index) {
    %y = arith.remsi %s, %k : index
    scf.yield %y : index
  }
  func.return %r : index
}
func.func private @by3_again(%x: index) -> index {
  %k = arith.constant 3 : index
  %r = scf.for %i = %x to %x step %x iter_args(%s = %x) -> (index) {
    %y = arith.remsi %s, %k : index
    scf.yield %y : index
  }
  func.return %r : index
}
func.func @divisors(%x: index) -> index {
  %a = func.call @by3(%x) : (index) -> index
  %b = func.call @by5(%a) : (index) -> index
  %c = func.call @by3_again(%b) : (index) -> index
  func.return %c : index
}
// CHECK:      func.func @divisors
// CHECK-NEXT:   func.call @by3(%x)
// CHECK-NEXT:   func.call @by5(%a)
// CHECK-NEXT:   func.call @by3(%b)
