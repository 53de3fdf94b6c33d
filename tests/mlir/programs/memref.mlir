"memref.global"() <{sym_name = "scratch", sym_visibility = "private", type = memref<2xf64>, initial_value = dense<0.0> : tensor<2xf64>}> : () -> ()

func.func private @cube_scratch() -> f64 {
  %c1 = arith.constant 1 : index
  %scratch = memref.get_global @scratch : memref<2xf64>
  %x = memref.load %scratch[%c1] : memref<2xf64>
  %square = arith.mulf %x, %x : f64
  %cube = arith.mulf %square, %x : f64
  memref.store %cube, %scratch[%c1] : memref<2xf64>
  return %square : f64
}

func.func @through_a_global(%x: f64) -> f64 {
  %c1 = arith.constant 1 : index
  %scratch = memref.get_global @scratch : memref<2xf64>
  memref.store %x, %scratch[%c1] : memref<2xf64>
  %a = func.call @cube_scratch() : () -> f64
  %b = func.call @cube_scratch() : () -> f64
  %r = arith.addf %a, %b : f64
  return %r : f64
}

// to[i] *= sin(from[i]), in order.
func.func private @modulate(%to: memref<?xf64, strided<[?], offset: ?>>, %from: memref<?xf64, strided<[?], offset: ?>>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %to, %c0 : memref<?xf64, strided<[?], offset: ?>>
  scf.for %i = %c0 to %n step %c1 {
    %a = memref.load %to[%i] : memref<?xf64, strided<[?], offset: ?>>
    %b = memref.load %from[%i] : memref<?xf64, strided<[?], offset: ?>>
    %sine = math.sin %b : f64
    %new = arith.mulf %a, %sine : f64
    memref.store %new, %to[%i] : memref<?xf64, strided<[?], offset: ?>>
  }
  return
}

func.func @overlapping_views(%m: memref<2x3xf64>) -> memref<2x3xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %flat = memref.collapse_shape %m [[0, 1]] : memref<2x3xf64> into memref<6xf64>
  %front = memref.subview %flat[%c0] [%c3] [%c1] : memref<6xf64> to memref<?xf64, strided<[?], offset: ?>>
  %odd = memref.reinterpret_cast %m to offset: [%c1], sizes: [%c3], strides: [%c2] : memref<2x3xf64> to memref<?xf64, strided<[?], offset: ?>>
  func.call @modulate(%odd, %front) : (memref<?xf64, strided<[?], offset: ?>>, memref<?xf64, strided<[?], offset: ?>>) -> ()
  func.call @modulate(%front, %front) : (memref<?xf64, strided<[?], offset: ?>>, memref<?xf64, strided<[?], offset: ?>>) -> ()
  %again = memref.expand_shape %flat [[0, 1]] output_shape [2, 3] : memref<6xf64> into memref<2x3xf64>
  %r = memref.alloc() : memref<2x3xf64>
  "memref.copy"(%again, %r) : (memref<2x3xf64>, memref<2x3xf64>) -> ()
  return %r : memref<2x3xf64>
}

// Two buffers change places at every step, and one of them starts as a constant.
func.func @double_buffered(%x: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %n = memref.dim %x, %c0 : memref<?xf64>
  %spare = memref.alloc(%n) : memref<?xf64>
  %last, %other = scf.for %t = %c0 to %c3 step %c1 iter_args(%from = %x, %to = %spare) -> (memref<?xf64>, memref<?xf64>) {
    scf.for %i = %c0 to %n step %c1 {
      %i1 = arith.addi %i, %c1 : index
      %j = arith.remui %i1, %n : index
      %a = memref.load %from[%i] : memref<?xf64>
      %b = memref.load %from[%j] : memref<?xf64>
      %product = arith.mulf %a, %b : f64
      %sine = math.sin %product : f64
      memref.store %sine, %to[%i] : memref<?xf64>
    }
    scf.yield %to, %from : memref<?xf64>, memref<?xf64>
  }
  %r = memref.load %last[%c0] : memref<?xf64>
  memref.dealloc %spare : memref<?xf64>
  return %r : f64
}

"memref.global"() <{sym_name = "table", sym_visibility = "private", type = memref<2xf64>, initial_value = dense<[2.0, 3.0]> : tensor<2xf64>, constant}> : () -> ()

func.func @chosen_buffers(%x: memref<2xf64>, %y: memref<2xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %table = memref.get_global @table : memref<2xf64>
  %a = memref.load %x[%c0] : memref<2xf64>
  %b = memref.load %y[%c0] : memref<2xf64>
  %less = arith.cmpf olt, %a, %b : f64
  %target = arith.select %less, %x, %y : memref<2xf64>
  %ab = arith.mulf %a, %b : f64
  memref.store %ab, %target[%c1] : memref<2xf64>
  %p = arith.select %less, %table, %x : memref<2xf64>
  %q = scf.if %less -> (memref<2xf64>) {
    scf.yield %x : memref<2xf64>
  } else {
    scf.yield %table : memref<2xf64>
  }
  %u = memref.load %p[%c1] : memref<2xf64>
  %v = memref.load %q[%c1] : memref<2xf64>
  %w = memref.load %y[%c1] : memref<2xf64>
  %uv = arith.mulf %u, %v : f64
  %r = arith.mulf %uv, %w : f64
  return %r : f64
}

func.func private @squared_in_new_buffer(%old: memref<f64>) -> memref<f64> {
  %x = memref.load %old[] : memref<f64>
  %square = arith.mulf %x, %x : f64
  %new = memref.alloc() : memref<f64>
  memref.store %square, %new[] : memref<f64>
  memref.dealloc %old : memref<f64>
  return %new : memref<f64>
}

func.func @short_lived(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %first = memref.alloc() : memref<f64>
  memref.store %x, %first[] : memref<f64>
  %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%old = %first) -> (memref<f64>) {
    %new = func.call @squared_in_new_buffer(%old) : (memref<f64>) -> memref<f64>
    memref.alloca_scope {
      %cell = memref.alloca() : memref<f64>
      "memref.copy"(%new, %cell) : (memref<f64>, memref<f64>) -> ()
      %y = memref.load %cell[] : memref<f64>
      %cosine = math.cos %y : f64
      memref.store %cosine, %new[] : memref<f64>
    }
    scf.yield %new : memref<f64>
  }
  %r = memref.load %last[] : memref<f64>
  memref.dealloc %last : memref<f64>
  return %r : f64
}

func.func @bytes_and_casts(%x: memref<3xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %bytes = memref.alloc() : memref<32xi8>
  %view = memref.view %bytes[%c8][] : memref<32xi8> to memref<3xf64>
  "memref.copy"(%x, %view) : (memref<3xf64>, memref<3xf64>) -> ()
  %any = "memref.cast"(%view) : (memref<3xf64>) -> memref<?xf64>
  %a = memref.load %any[%c0] : memref<?xf64>
  %old = "memref.atomic_rmw"(%a, %any, %c1) <{kind = 0 : i64}> : (f64, memref<?xf64>, index) -> f64
  %b = memref.load %view[%c1] : memref<3xf64>
  %r = arith.mulf %old, %b : f64
  memref.dealloc %bytes : memref<32xi8>
  return %r : f64
}
