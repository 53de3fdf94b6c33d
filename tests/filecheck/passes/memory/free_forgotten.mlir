// RUN: xdsl-opt %s -p ad-free-forgotten | filecheck %s

// CHECK-LABEL: func.func @make
// CHECK-NOT:     memref.dealloc
func.func @make() -> memref<4xf64> {
  %new = memref.alloc() : memref<4xf64>
  return %new : memref<4xf64>
}

// CHECK-LABEL: func.func @same
func.func @same(%x: memref<4xf64>) -> memref<4xf64> {
  return %x : memref<4xf64>
}

// CHECK-LABEL: func.func @consume
func.func @consume(%x: memref<4xf64>) {
  memref.dealloc %x : memref<4xf64>
  return
}

// CHECK-LABEL: func.func @forgets
// CHECK:         memref.copy
// CHECK-NEXT:    memref.dealloc %scratch
// CHECK-NEXT:    memref.dealloc %made
// CHECK-NEXT:    func.return
func.func @forgets() {
  %scratch = memref.alloc() : memref<4xf64>
  %made = func.call @make() : () -> memref<4xf64>
  %alias = func.call @same(%made) : (memref<4xf64>) -> memref<4xf64>
  memref.copy %alias, %scratch : memref<4xf64> to memref<4xf64>
  return
}

// One is freed by a callee, and the other is returned under another name.
// CHECK-LABEL: func.func @remembers
// CHECK-NOT:     memref.dealloc
func.func @remembers() -> memref<?xf64> {
  %given = memref.alloc() : memref<4xf64>
  func.call @consume(%given) : (memref<4xf64>) -> ()
  %kept = memref.alloc() : memref<4xf64>
  %view = memref.cast %kept : memref<4xf64> to memref<?xf64>
  return %view : memref<?xf64>
}
