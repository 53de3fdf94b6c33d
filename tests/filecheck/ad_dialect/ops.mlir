// RUN: xdsl-opt %s --print-op-generic | xdsl-opt | xdsl-opt | filecheck %s

func.func @tangents(%x: f64, %n: index) {
  %zero = ad.zero : f64
  // CHECK: %zero = ad.zero : f64
  %zeros = ad.zero(%n) : tensor<?x2xf32>
  // CHECK: %zeros = ad.zero(%n) : tensor<?x2xf32>
  %sum = ad.add %x, %zero : f64
  // CHECK: %sum = ad.add %x, %zero : f64
  %scaled = ad.scale %sum by %x : f64
  // CHECK: %scaled = ad.scale %sum by %x : f64
  %product = ad.scale plain %sum by %x : f64
  // CHECK: %product = ad.scale plain %sum by %x : f64
  %stopped = ad.stop_gradient %x : f64
  // CHECK: %stopped = ad.stop_gradient %x : f64
  func.return
}

func.func @tapes(%x: f64, %n: index, %m: memref<?xf64>) {
  %t = ad.tape
  // CHECK: %t = ad.tape
  %p = ad.reserve %t, %n
  // CHECK: %p = ad.reserve %t, %n
  %q = ad.reserve zeroed %t, %n
  // CHECK: %q = ad.reserve zeroed %t, %n
  ad.write %x, %t[%p + %n] : f64
  // CHECK: ad.write %x, %t[%p + %n] : f64
  %y = ad.read %t[%p + %n] : f64
  // CHECK: %y = ad.read %t[%p + %n] : f64
  ad.own %t, %m : memref<?xf64>
  // CHECK: ad.own %t, %m : memref<?xf64>
  ad.free_tape %t
  // CHECK: ad.free_tape %t
  func.return
}

ad.witness @f wrt [0] of [0] jvp @f_jvp vjp @f_vjp
// CHECK: ad.witness @f wrt [0] of [0] jvp @f_jvp vjp @f_vjp
ad.witness @g wrt [0, 1] of [0] forward @g_forward pullback @g_pullback transpose @g_transpose
// CHECK: ad.witness @g wrt [0, 1] of [0] forward @g_forward pullback @g_pullback transpose @g_transpose

func.func @requests(%x: f64, %m: memref<?xf64>, %t: !ad.tape) {
  %v, %g = ad.gradient @f(%x, %m) wrt [0] : (f64, memref<?xf64>) -> (f64, f64)
  // CHECK: %v, %g = ad.gradient @f(%x, %m) wrt [0] : (f64, memref<?xf64>) -> (f64, f64)
  %a, %b = ad.jvp @f(%x, %m) wrt [0] of [0] tangents(%x : f64) : (f64, memref<?xf64>) -> (f64, f64)
  // CHECK: %a, %b = ad.jvp @f(%x, %m) wrt [0] of [0] tangents(%x : f64) : (f64, memref<?xf64>) -> (f64, f64)
  %c, %d, %e = ad.jvp @f(%x, %m) wrt [0] of [0] width 2 tangents(%x, %x : f64, f64) on %t, %t : (f64, memref<?xf64>) -> (f64, f64, f64)
  // CHECK: %c, %d, %e = ad.jvp @f(%x, %m) wrt [0] of [0] width 2 tangents(%x, %x : f64, f64) on %t, %t : (f64, memref<?xf64>) -> (f64, f64, f64)
  %w = ad.vjp distinct @f(%x, %m) wrt [1] of [0] shadows(%m : memref<?xf64>) seeds(%x : f64) : (f64, memref<?xf64>) -> (f64)
  // CHECK: %w = ad.vjp distinct @f(%x, %m) wrt [1] of [0] shadows(%m : memref<?xf64>) seeds(%x : f64) : (f64, memref<?xf64>) -> (f64)
  %y, %record = ad.forward @f(%x, %m) wrt [0] of [0] on %t : (f64, memref<?xf64>) -> (f64, index)
  // CHECK: %y, %record = ad.forward @f(%x, %m) wrt [0] of [0] on %t : (f64, memref<?xf64>) -> (f64, index)
  %dx = ad.pullback @f(%record) wrt [0] of [0] seeds(%x : f64) on %t : (f64)
  // CHECK: %dx = ad.pullback @f(%record) wrt [0] of [0] seeds(%x : f64) on %t : (f64)
  func.return
}

func.func @objects(%x: f64, %n: i64, %t: !ad.tape) {
  %null = rt.null
  // CHECK: %null = rt.null
  %a = rt.alloc %n
  // CHECK: %a = rt.alloc %n
  %b = rt.alloc %n destructor @destroy
  // CHECK: %b = rt.alloc %n destructor @destroy
  %g = rt.global "counter" size 8 destructor @destroy
  // CHECK: %g = rt.global "counter" size 8 destructor @destroy
  rt.retain %a
  // CHECK: rt.retain %a
  rt.release %a
  // CHECK: rt.release %a
  %unique = rt.is_unique %a
  // CHECK: %unique = rt.is_unique %a
  %same = rt.same %a, %null
  // CHECK: %same = rt.same %a, %null
  %size = rt.size %a
  // CHECK: %size = rt.size %a
  %length = rt.length %a
  // CHECK: %length = rt.length %a
  rt.set_length %a, %n
  // CHECK: rt.set_length %a, %n
  rt.store %x, %a[%n] : f64
  // CHECK: rt.store %x, %a[%n] : f64
  %y = rt.load %a[%n] : f64
  // CHECK: %y = rt.load %a[%n] : f64
  rt.copy %a[%n] to %b[%n], %length : f64
  // CHECK: rt.copy %a[%n] to %b[%n], %length : f64
  %sum = rt.checked sadd %n, %n : i64, i64 -> i64
  // CHECK: %sum = rt.checked sadd %n, %n : i64, i64 -> i64
  %text = rt.string "text"
  // CHECK: %text = rt.string "text"
  %digits = rt.format unsigned %n : i64
  // CHECK: %digits = rt.format unsigned %n : i64
  rt.print %text
  // CHECK: rt.print %text
  %padded = rt.format_as %n, %text : i64
  // CHECK: %padded = rt.format_as %n, %text : i64
  %parsed, %is_number = rt.parse %text -> f64
  // CHECK: %parsed, %is_number = rt.parse %text -> f64
  %errno = rt.system write(%n, %text) : (i64, !rt.ref) -> i64
  // CHECK: %errno = rt.system write(%n, %text) : (i64, !rt.ref) -> i64
  %missing = rt.unsupported "no such call"(%parsed) : (f64) -> f64
  // CHECK: %missing = rt.unsupported "no such call"(%parsed) : (f64) -> f64
  rt.check %same, "not null" detail %text
  // CHECK: rt.check %same, "not null" detail %text
  %shadow = rt.shadow %t, %a
  // CHECK: %shadow = rt.shadow %t, %a
  rt.keep %t, %a
  // CHECK: rt.keep %t, %a
  rt.hold %t
  // CHECK: rt.hold %t
  rt.clear_shadows %t
  // CHECK: rt.clear_shadows %t
  rt.unreachable
  // CHECK: rt.unreachable
}
