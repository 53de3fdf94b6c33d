// RUN: xdsl-opt %s -p ad-lower-to-llvm | xdsl-opt | filecheck %s
// RUN: xdsl-opt %s -p 'ad-lower-to-llvm{fastmath=true}' -t ad-llvm | filecheck %s --check-prefix=LLVM

func.func @several(%x: f64, %n: index) -> (f64, index) {
  %y = arith.mulf %x, %x : f64
  %z = arith.subf %y, %x fastmath<contract> : f64
  return %z, %n : f64, index
}
// CHECK-LABEL: llvm.func @several(%{{.*}}: !llvm.ptr, %{{.*}}: f64, %{{.*}}: i64) -> !llvm.struct<(f64, i64)>
// CHECK:       llvm.fmul %{{\w+}}, %{{\w+}} : f64
// LLVM-LABEL:  define {double, i64} @"several"
// LLVM:        fmul {{(afn |arcp |contract |nsz |reassoc ){5} ?}}double
// LLVM-NEXT:   fsub contract double

func.func private @tangents(%t: f64, %p: f64) -> f64 {
  %scaled = ad.scale %t by %p : f64
  %sum = ad.add %scaled, %t : f64
  return %sum : f64
}
// CHECK-LABEL: llvm.func internal @tangents
// CHECK:       llvm.fcmp "oeq"
// CHECK-NEXT:  llvm.select
// CHECK-NEXT:  llvm.fmul
// LLVM-LABEL:  define internal double @"tangents"
// LLVM:        fadd {{(contract |nsz |reassoc ){3} ?}}double

func.func @cells(%m: memref<?x3xf32> {llvm.noalias}, %i: index, %tape: !ad.tape) {
  %x = memref.load %m[%i, %i] : memref<?x3xf32>
  %at = ad.reserve %tape, %i
  ad.write %x, %tape[%at + %i] : f32
  return
}
// CHECK-LABEL: llvm.func @cells
// CHECK:       llvm.getelementptr inbounds {{.*}} f32
// CHECK-NEXT:  llvm.load {{.*}}adllvm.tbaa = "cell.f32"
// CHECK:       llvm.call @silad.tapes.grow
// CHECK:       llvm.store {{.*}}adllvm.tbaa = "tape.cell"
// LLVM-LABEL:  define void @"cells"
// LLVM-SAME:   (ptr %{{[^,]*}}, ptr %{{[^,]*}}, ptr noalias %{{[^,]*}}, i64 %{{[^,]*}}, i64 %{{[^,]*}}, ptr %{{[^,]*}})
// LLVM:        mul nsw i64 %{{.*}}, 3
// LLVM:        load float, {{.*}} !tbaa
// LLVM:        define internal void @"silad.tapes.grow"{{.*}} cold noinline

func.func @missing_upstream(%x: f64, %v: vector<2xf64>, %k: i32) -> f64 {
  %n = arith.fptosi %x : f64 to i32
  %u = arith.fptoui %x : f64 to i32
  %f = arith.uitofp %u : i32 to f64
  %w = ad.scale %v by %v : vector<2xf64>
  %lane = vector.extract %w[1] : f64 from vector<2xf64>
  cf.switch %n : i32, [default: ^done(%f : f64), 3: ^done(%lane : f64)]
^done(%r: f64):
  return %r : f64
}
// CHECK-LABEL: llvm.func @missing_upstream
// CHECK:       adllvm.fptosi %{{.*}} : f64 to i32
// CHECK-NEXT:  adllvm.fptoui %{{.*}} : f64 to i32
// CHECK-NEXT:  adllvm.uitofp %{{.*}} : i32 to f64
// CHECK-NEXT:  adllvm.fcmp "oeq" %{{.*}} -> vector<2xi1>
// CHECK-NEXT:  adllvm.select %{{.*}} -> vector<2xf64>
// CHECK:       adllvm.extractelement %{{.*}} : (vector<2xf64>, i64) -> f64
// CHECK-NEXT:  "adllvm.switch"(%{{.*}}) [^{{.*}}, ^{{.*}}] <{values = array<i64: 3>}>
// LLVM-LABEL:  define double @"missing_upstream"
// LLVM:        fptosi double
// LLVM-NEXT:   freeze i32
// LLVM:        switch i32

// A function may share its name with one of the C library's.
func.func @exp(%x: f64) -> f64 {
  %y = math.exp %x : f64
  return %y : f64
}
// CHECK-LABEL: llvm.func @silad.function.exp
// CHECK:       llvm.call_intrinsic "llvm.exp.f64"

func.func @tuned(%m: memref<?xf64>, %n: index, %x: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  "scf.for"(%c0, %n, %c1) ({
  ^body(%i: index):
    memref.store %x, %m[%i] : memref<?xf64>
    scf.yield
  }) {ad.tuned} : (index, index, index) -> ()
  return
}
// CHECK-LABEL: llvm.func @tuned
// CHECK:       llvm.call @silad.traps.poll
// CHECK:       adllvm.call_indirect
// LLVM-LABEL:  define void @"tuned"
// LLVM:        add nsw i64 %{{.*}}, 1
// LLVM:        br label {{.*}} !llvm.loop
// LLVM:        llvm.loop.unroll.disable
