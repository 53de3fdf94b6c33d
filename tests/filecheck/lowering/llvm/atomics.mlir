// RUN: xdsl-opt %s -f ad-mlir -p ad-lower-to-llvm | xdsl-opt -t ad-llvm | filecheck %s

func.func @scale(%m: memref<f32>, %x: f32) -> f32 {
  %old = memref.atomic_rmw mulf %x, %m[] : (f32, memref<f32>) -> f32
  return %old : f32
}
// CHECK:      %[[SEEN:.*]] = phi {{ *}}i32
// CHECK:      fmul float
// CHECK:      cmpxchg ptr %{{.*}}, i32 %[[SEEN]], i32 %{{.*}} acq_rel monotonic
