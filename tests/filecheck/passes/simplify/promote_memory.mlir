// RUN: xdsl-opt %s -p ad-promote-memory | filecheck %s

func.func @through_branches(%c: i1, %x: f64, %y: f64) -> f64 {
  %zero = arith.constant 0 : i64
  %size = arith.constant 8 : i64
  %slot = rt.alloc %size
  rt.store %x, %slot[%zero] : f64
  cf.cond_br %c, ^write, ^join
^write:
  rt.store %y, %slot[%zero] : f64
  cf.br ^join
^join:
  %r = rt.load %slot[%zero] : f64
  rt.release %slot
  func.return %r : f64
}
// CHECK-LABEL: @through_branches
// CHECK-NOT:     rt.
// CHECK:         cf.cond_br %c, ^write, ^join(%x : f64)
// CHECK:         cf.br ^join(%y : f64)
// CHECK-NEXT:  ^join(%r: f64):
// CHECK-NEXT:    func.return %r

func.func @through_regions(%c: i1, %n: index, %x: f64) -> f64 {
  %one = arith.constant 1 : index
  %m = memref.alloca() : memref<2xf64>
  memref.store %x, %m[%one] : memref<2xf64>
  scf.for %i = %one to %n step %one {
    %old = memref.load %m[%one] : memref<2xf64>
    scf.if %c {
      %new = math.sin %old : f64
      memref.store %new, %m[%one] : memref<2xf64>
    }
  }
  %r = memref.load %m[%one] : memref<2xf64>
  func.return %r : f64
}
// CHECK-LABEL: @through_regions
// CHECK:         %r = scf.for {{.*}} iter_args(%old = %x)
// CHECK-NEXT:      scf.if %c -> (f64)
// CHECK:             scf.yield %new
// CHECK:             scf.yield %old
// CHECK:         func.return %r

func.func private @destroy(!rt.ref)
func.func @address_needed(%size: i64, %x: f64, %other: !rt.ref, %tape: !ad.tape) {
  %zero = arith.constant 0 : i64
  %indexed = rt.alloc %size
  rt.store %x, %indexed[%size] : f64
  %stored = rt.alloc %size
  rt.store %stored, %other[%zero] : !rt.ref
  %shadowed = rt.alloc %size
  %shadow = rt.shadow %tape, %shadowed
  %destroyed = rt.alloc %size destructor @destroy
  rt.release %destroyed
  func.return
}
// CHECK-LABEL: @address_needed
// CHECK-COUNT-4: rt.alloc

func.func private @release_field(%object: !rt.ref) {
  %zero = arith.constant 0 : i64
  %field = rt.load %object[%zero] : !rt.ref
  rt.release %field
  func.return
}
func.func @box(%size: i64, %content: !rt.ref) {
  %zero = arith.constant 0 : i64
  %box = rt.alloc %size destructor @release_field
  rt.store %content, %box[%zero] : !rt.ref
  rt.release %box
  func.return
}
// CHECK-LABEL: @box
// CHECK-NOT:     rt.alloc
// CHECK:         rt.release %content
