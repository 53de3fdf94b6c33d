// RUN: xdsl-opt %s -p ad-inline-math | xdsl-opt | filecheck %s

// CHECK-LABEL: @functions
// CHECK-NEXT: func.call @ad.math.exp.v4f64
// CHECK-NEXT: func.call @ad.math.exp.v4f64
// CHECK-NEXT: math.exp
// CHECK-NEXT: math.exp
// CHECK-NEXT: func.call @ad.math.sin.v8f32
func.func @functions(%x: vector<4xf64>, %scalar: f64, %y: vector<8xf32>) {
  %0 = math.exp %x fastmath<afn> : vector<4xf64>
  %1 = math.exp %0 fastmath<fast> : vector<4xf64>
  %strict = math.exp %x : vector<4xf64>
  %2 = math.exp %scalar fastmath<afn> : f64
  %3 = math.sin %y fastmath<afn> : vector<8xf32>
  func.return
}

// One helper serves both calls, and nothing in it may be reassociated.
// CHECK:      func.func private @ad.math.exp.v4f64({{.*}} attributes {ad.inline}
// CHECK-NOT:  reassoc
// CHECK:        arith.mulf {{.*}} fastmath<contract> : vector<4xf64>
// CHECK-NOT:  @ad.math.exp

// Huge angles go to the C library.
// CHECK:      func.func private @ad.math.sin.v8f32
// CHECK:        scf.if
// CHECK-NEXT:     math.sin
