// RUN: xdsl-opt %s -p differentiation | xdsl-opt | filecheck %s
// RUN: xdsl-opt %s -p differentiation,ad-lower-to-upstream | filecheck %s --check-prefix=UPSTREAM

// Only what leads to the pole marks its zeros, and only what follows it resolves a NaN.
func.func @wave(%x: f32, %y: f32) -> f32 {
  %square = arith.mulf %x, %x : f32
  %root = math.sqrt %square : f32
  %cosine = math.cos %root : f32
  %sine = math.sin %y : f32
  %sum = arith.addf %cosine, %sine : f32
  func.return %sum : f32
}

func.func @slopes(%x: f32, %y: f32) -> (f32, f32) {
  %value, %dx, %dy = ad.gradient @wave(%x, %y) wrt [0, 1] : (f32, f32) -> (f32, f32, f32)
  func.return %dx, %dy : f32, f32
}

// CHECK-LABEL: func.func private @wave_vjp
// CHECK:         ad.scale %[[SEED:.*]] by %{{[0-9]+}} : f32
// CHECK-NEXT:    %[[ROOT:.*]] = ad.scale %[[SEED]] by %{{.*}} {marks} : f32
// CHECK-NEXT:    %[[SQUARE:.*]] = ad.scale %[[ROOT]] by %{{.*}} {kind = "root"} : f32
// CHECK-NEXT:    ad.scale %[[SQUARE]] by %{{.*}} {resolves} : f32

// UPSTREAM-LABEL: func.func private @wave_vjp
// UPSTREAM-NOT:     ad.scale
// UPSTREAM:         arith.bitcast
