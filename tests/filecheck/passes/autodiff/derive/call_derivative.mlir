// RUN: xdsl-opt %s -p differentiation | filecheck %s

func.func @f(%x: f64, %y: f64) -> f64 {
  %product = arith.mulf %x, %y : f64
  func.return %product : f64
}

// Requests for the same derivative call one function.
// CHECK-LABEL: func.func @main
// CHECK-NEXT:    %a, %da = func.call @f_jvp(%x, %y, %t)
// CHECK-NEXT:    %b, %db = func.call @f_jvp(%a, %y, %da)
// CHECK-NEXT:    %c, %dy = func.call @f_vjp(%b, %y, %db)
func.func @main(%x: f64, %y: f64, %t: f64) -> f64 {
  %a, %da = ad.jvp @f(%x, %y) wrt [0] of [0] tangents(%t : f64) : (f64, f64) -> (f64, f64)
  %b, %db = ad.jvp @f(%a, %y) wrt [0] of [0] tangents(%da : f64) : (f64, f64) -> (f64, f64)
  %c, %dy = ad.vjp @f(%b, %y) wrt [1] of [0] seeds(%db : f64) : (f64, f64) -> (f64, f64)
  func.return %dy : f64
}

// A request waits for those that its function reaches, even if it uses the result of one.
// CHECK-LABEL: func.func @second_order
// CHECK-NEXT:    %a, %da = func.call @f_jvp(%x, %x, %x)
// CHECK-NEXT:    %b, %db = func.call @main_jvp(%a, %x, %x, %da)
func.func @second_order(%x: f64) -> f64 {
  %a, %da = ad.jvp @f(%x, %x) wrt [0] of [0] tangents(%x : f64) : (f64, f64) -> (f64, f64)
  %b, %db = ad.jvp @main(%a, %x, %x) wrt [0] of [0] tangents(%da : f64) : (f64, f64, f64) -> (f64, f64)
  func.return %db : f64
}
