// RUN: xdsl-opt %s -p ad-view-arrays,ad-equal-rows | filecheck %s
// RUN: xdsl-opt %s -p ad-vectorize | filecheck %s --check-prefix LANES

// The check that guards the load of a row guards the test too. Each row is read `n` times.
func.func @products(%rows: !rt.ref, %n: i64, %x: f64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %eight = arith.constant 8 : i64
  %start = arith.constant 0.0 : f64
  %count = rt.length %rows
  %sum = scf.for %i = %zero to %n step %one iter_args(%total = %start) -> (f64) : i64 {
    %exists = arith.cmpi ult, %i, %count : i64
    rt.check %exists, "Index out of range"
    %place = arith.muli %i, %eight : i64
    %row = rt.load %rows[%place] : !rt.ref
    %length = rt.length %row
    %outer = scf.for %j = %zero to %n step %one iter_args(%a = %x) -> (f64) : i64 {
      %inner = scf.for %k = %zero to %length step %one iter_args(%b = %a) -> (f64) : i64 {
        %offset = arith.muli %k, %eight : i64
        %y = rt.load %row[%offset] : f64
        %c = arith.mulf %b, %y : f64
        scf.yield %c : f64
      }
      scf.yield %inner : f64
    }
    %next = arith.addf %total, %outer : f64
    scf.yield %next : f64
  }
  func.return %sum : f64
}
// CHECK-LABEL: @products
// CHECK:         %[[TEST:[^,]*]], %[[FIRST:.*]] = scf.if
// CHECK:           rt.check
// CHECK:           rt.load %rows
// CHECK:           scf.for
// CHECK:             rt.check
// CHECK:             rt.load %rows
// CHECK:             arith.cmpi eq
// CHECK:         %[[LENGTH:.*]] = rt.length %[[FIRST]]
// CHECK-NEXT:    %[[STOP:.*]] = arith.select %[[TEST]], %n, %zero
// CHECK-NEXT:    %[[EQUAL:.*]] = scf.for %{{.*}} = %zero to %[[STOP]]
// CHECK:           scf.for %{{.*}} = %zero to %[[LENGTH]]
// CHECK:         scf.for %{{.*}} = %[[STOP]] to %n step %one iter_args(%{{.*}} = %[[EQUAL]])
// CHECK:           rt.length
// LANES-LABEL: @products
// LANES:         memref.alloc(%{{.*}}) : memref<?x16xf64>
// LANES:         arith.mulf %{{.*}} : vector<16xf64>
