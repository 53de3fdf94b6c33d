// RUN: xdsl-opt %s -p ad-check-lifetimes | filecheck %s

"memref.global"() <{sym_name = "written", sym_visibility = "private", type = memref<f64>, initial_value = dense<1.0> : tensor<f64>, constant}> : () -> ()
// A constant that may be written becomes a variable.
// CHECK:     sym_name = "written"
// CHECK-NOT: constant

func.func @writes(%x: f64) {
  %g = memref.get_global @written : memref<f64>
  memref.store %x, %g[] : memref<f64>
  return
}

func.func @in_order(%x: f64) {
  %m = memref.alloc() : memref<f64>
  memref.store %x, %m[] : memref<f64>
  memref.dealloc %m : memref<f64>
  return
}
// CHECK-LABEL: func.func @in_order
// CHECK-NEXT:    memref.alloc()
// CHECK-NEXT:    memref.store
// CHECK-NEXT:    memref.dealloc
// CHECK-NEXT:    func.return

func.func @may_be_freed(%early: i1) -> f64 {
  %m = memref.alloc() : memref<f64>
  scf.if %early {
    memref.dealloc %m : memref<f64>
  }
  %x = memref.load %m[] : memref<f64>
  return %x : f64
}
// A flag says whether the buffer is alive.
// CHECK-LABEL: func.func @may_be_freed
// CHECK:         %[[FLAG:.*]] = memref.alloca() : memref<i1>
// CHECK:         memref.dealloc %m
// CHECK:         memref.store %{{.*}}, %[[FLAG]][]
// CHECK:         %[[ALIVE:.*]] = memref.load %[[FLAG]][]
// CHECK-NEXT:    rt.check %[[ALIVE]], "a buffer is used after it is deallocated"
// CHECK-NEXT:    memref.load %m[]

func.func @escapes() -> memref<f64> {
  %m = memref.alloca() : memref<f64>
  return %m : memref<f64>
}
// CHECK-LABEL: func.func @escapes
// CHECK-NEXT:    memref.alloc{{[^a].*}}ad.kept
