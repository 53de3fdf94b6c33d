// RUN: xdsl-opt %s -p ad-order-copies | filecheck %s

!head = memref<3xf64, strided<[1]>>
!tail = memref<3xf64, strided<[1], offset: 1>>
func.func @f(%m: memref<4xf64>) {
  %head = memref.subview %m[0] [3] [1] : memref<4xf64> to !head
  %tail = memref.subview %m[1] [3] [1] : memref<4xf64> to !tail
  %new = memref.alloc() : memref<3xf64>
  "memref.copy"(%head, %new) : (!head, memref<3xf64>) -> ()
  "memref.copy"(%head, %tail) : (!head, !tail) -> ()
  return
}
// CHECK:      memref.copy{{.*}}%head, %new
// CHECK:      %[[BETWEEN:.*]] = memref.alloc()
// CHECK-NEXT: memref.copy{{.*}}%head, %[[BETWEEN]]
// CHECK-NEXT: memref.copy{{.*}}%[[BETWEEN]], %tail
// CHECK-NEXT: memref.dealloc %[[BETWEEN]]
