// RUN: xdsl-opt %s -p ad-raise-contractions | filecheck %s

// The sums are taken before the nest, which then reads them from a table.
// CHECK-LABEL: @dots
// CHECK:       scf.if
// CHECK:         %[[TABLE:.*]] = memref.alloc
// CHECK:         scf.for
// CHECK:           ad.contract {{.*}} batch 0 {overwrites, ordered}
// CHECK:           scf.for
// CHECK:             scf.for
// CHECK-NOT:           scf.for
// CHECK:               memref.load %[[TABLE]]
// CHECK-NEXT:          math.tanh
// CHECK:         memref.dealloc %[[TABLE]]
// CHECK-NEXT:  } else {
// CHECK-COUNT-3: scf.for
func.func @dots(%a: memref<?x64xf32>, %b: memref<64x64xf32>, %m: index) -> memref<?x64xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  %c = memref.alloc(%m) : memref<?x64xf32>
  scf.for %i = %c0 to %m step %c1 {
    scf.for %j = %c0 to %c64 step %c1 {
      %dot = scf.for %k = %c0 to %c64 step %c1 iter_args(%sum = %zero) -> (f32) {
        %x = memref.load %a[%i, %k] : memref<?x64xf32>
        %y = memref.load %b[%k, %j] : memref<64x64xf32>
        %product = arith.mulf %x, %y : f32
        %next = arith.addf %sum, %product : f32
        scf.yield %next : f32
      }
      %squashed = math.tanh %dot : f32
      memref.store %squashed, %c[%i, %j] : memref<?x64xf32>
    }
  }
  func.return %c : memref<?x64xf32>
}

// The nest notes the factor that it computes. A run tells whether the buffers are apart.
// CHECK-LABEL: @updates
// CHECK:       memref.extract_aligned_pointer_as_index
// CHECK:       %[[TABLE:.*]] = memref.alloc
// CHECK:       memref.store %x, %[[TABLE]]
// CHECK-NOT:   scf.for
// CHECK:       ad.contract {{.*}} batch 0 {tangent = "lhs"}
func.func @updates(%a: memref<64x64xf32>, %b: memref<64x64xf32>, %c: memref<64x64xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  scf.for %i = %c0 to %c64 step %c1 {
    scf.for %k = %c0 to %c64 step %c1 {
      %angle = memref.load %a[%i, %k] : memref<64x64xf32>
      %x = math.sin %angle : f32
      scf.for %j = %c0 to %c64 step %c1 {
        %y = memref.load %b[%k, %j] : memref<64x64xf32>
        %sum = memref.load %c[%i, %j] : memref<64x64xf32>
        %product = ad.scale %x by %y : f32
        %next = ad.add %sum, %product : f32
        memref.store %next, %c[%i, %j] : memref<64x64xf32>
      }
    }
  }
  func.return
}

// A factor is the result itself.
// CHECK-LABEL: @in_place
// CHECK-NOT:   ad.contract
func.func @in_place(%a: memref<64x64xf32>, %c: memref<64x64xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  scf.for %i = %c0 to %c64 step %c1 {
    scf.for %k = %c0 to %c64 step %c1 {
      scf.for %j = %c0 to %c64 step %c1 {
        %x = memref.load %a[%i, %k] : memref<64x64xf32>
        %y = memref.load %c[%k, %j] : memref<64x64xf32>
        %sum = memref.load %c[%i, %j] : memref<64x64xf32>
        %product = arith.mulf %x, %y : f32
        %next = arith.addf %sum, %product : f32
        memref.store %next, %c[%i, %j] : memref<64x64xf32>
      }
    }
  }
  func.return
}
