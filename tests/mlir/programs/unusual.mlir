memref.global "private" constant @table : memref<4xf64> = dense<[1.0,2.0,3.0,4.0]>

func.func @reversed_views(%x: memref<4xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %t = memref.get_global @table : memref<4xf64>
  %a = memref.subview %x[3] [4] [-1] : memref<4xf64> to memref<4xf64, strided<[-1], offset: 3>>
  %b = memref.subview %t[3] [4] [-1] : memref<4xf64> to memref<4xf64, strided<[-1], offset: 3>>
  %u = memref.load %x[%c0] : memref<4xf64>
  %v = memref.load %x[%c3] : memref<4xf64>
  %l = arith.cmpf olt, %u, %v : f64
  %p = arith.select %l, %a, %b : memref<4xf64, strided<[-1], offset: 3>>
  %q = arith.select %l, %b, %a : memref<4xf64, strided<[-1], offset: 3>>
  %e = memref.load %p[%c0] : memref<4xf64, strided<[-1], offset: 3>>
  %f = memref.load %q[%c3] : memref<4xf64, strided<[-1], offset: 3>>
  %r = arith.mulf %e, %f : f64
  %s = math.sin %r : f64
  return %s : f64
}

func.func @table_of_buffers(%x: memref<4xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %t = memref.alloca() : memref<2xmemref<4xf64>>
  %y = memref.alloc() : memref<4xf64>
  memref.copy %x, %y : memref<4xf64> to memref<4xf64>
  memref.store %x, %t[%c0] : memref<2xmemref<4xf64>>
  memref.store %y, %t[%c1] : memref<2xmemref<4xf64>>
  %c2 = arith.constant 2 : index
  scf.for %i = %c0 to %c2 step %c1 {
    %b = memref.load %t[%i] : memref<2xmemref<4xf64>>
    %u = memref.load %x[%c0] : memref<4xf64>
    %v = memref.load %b[%c1] : memref<4xf64>
    %w = arith.mulf %u, %v : f64
    memref.store %w, %b[%c0] : memref<4xf64>
  }
  %r = memref.load %y[%c0] : memref<4xf64>
  memref.dealloc %y : memref<4xf64>
  return %r : f64
}

func.func @metadata(%x: memref<4xf64>) -> f64 {
  %c1 = arith.constant 1 : index
  %s = memref.subview %x[1] [2] [2] : memref<4xf64> to memref<2xf64, strided<[2], offset: 1>>
  %b, %o, %n, %st = memref.extract_strided_metadata %s : memref<2xf64, strided<[2], offset: 1>> -> memref<f64>, index, index, index
  %v = memref.reinterpret_cast %b to offset: [%o], sizes: [%n], strides: [%st] : memref<f64> to memref<?xf64, strided<[?], offset: ?>>
  %a = memref.assume_alignment %x, 8 : memref<4xf64>
  %e = memref.load %v[%c1] : memref<?xf64, strided<[?], offset: ?>>
  %f = memref.load %a[%c1] : memref<4xf64>
  %r = arith.mulf %e, %f : f64
  return %r : f64
}

func.func @alloca_in_while(%x: memref<4xf64>) -> f64 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %z = arith.constant 0 : index
  %r = scf.while (%i = %c0) : (i32) -> i32 {
    %k = arith.index_cast %i : i32 to index
    %t = memref.alloca() : memref<4xf64>
    memref.copy %x, %t : memref<4xf64> to memref<4xf64>
    %a = memref.load %t[%k] : memref<4xf64>
    %b = memref.load %t[%z] : memref<4xf64>
    %p = arith.mulf %a, %b : f64
    memref.store %p, %x[%z] : memref<4xf64>
    %go = arith.cmpi slt, %i, %c3 : i32
    scf.condition(%go) %i : i32
  } do {
  ^bb0(%j: i32):
    %a = memref.load %x[%z] : memref<4xf64>
    %s = math.sin %a : f64
    memref.store %s, %x[%z] : memref<4xf64>
    %n = arith.addi %j, %c1 : i32
    scf.yield %n : i32
  }
  %v = memref.load %x[%z] : memref<4xf64>
  return %v : f64
}

func.func private @multiply_then_add(%a: memref<4xf64>, %b: memref<4xf64>, %o: memref<4xf64>) {
  linalg.mul ins(%a, %b : memref<4xf64>, memref<4xf64>) outs(%o : memref<4xf64>)
  linalg.add ins(%o, %a : memref<4xf64>, memref<4xf64>) outs(%b : memref<4xf64>)
  return
}

func.func @aliased_linalg(%x: memref<4xf64>) -> f64 {
  %t = memref.get_global @table : memref<4xf64>
  %y = memref.alloca() : memref<4xf64>
  %o = memref.alloca() : memref<f64>
  memref.copy %t, %y : memref<4xf64> to memref<4xf64>
  func.call @multiply_then_add(%x, %x, %x) : (memref<4xf64>, memref<4xf64>, memref<4xf64>) -> ()
  func.call @multiply_then_add(%t, %x, %y) : (memref<4xf64>, memref<4xf64>, memref<4xf64>) -> ()
  %z = arith.constant 0.0 : f64
  memref.store %z, %o[] : memref<f64>
  linalg.dot ins(%x, %y : memref<4xf64>, memref<4xf64>) outs(%o : memref<f64>)
  %r = memref.load %o[] : memref<f64>
  return %r : f64
}

func.func private @square(%a: f64) -> f64 {
  %r = arith.mulf %a, %a : f64
  return %r : f64
}

func.func @body_calls(%x: tensor<4xf64>) -> f64 {
  %z = arith.constant dense<1.0> : tensor<f64>
  %r = linalg.reduce ins(%x : tensor<4xf64>) outs(%z : tensor<f64>) dimensions = [0] (%a: f64, %s: f64) {
    %l = arith.cmpf olt, %a, %s : f64
    %n = scf.if %l -> (f64) {
      %q = func.call @square(%a) : (f64) -> f64
      %w = arith.addf %q, %s : f64
      scf.yield %w : f64
    } else {
      %w = arith.mulf %a, %s : f64
      scf.yield %w : f64
    }
    linalg.yield %n : f64
  }
  %v = tensor.extract %r[] : tensor<f64>
  return %v : f64
}

func.func @growing(%x: tensor<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %t = scf.for %i = %c0 to %c3 step %c1 iter_args(%u = %x) -> (tensor<?xf64>) {
    %s = math.sin %u : tensor<?xf64>
    %v = tensor.concat dim(0) %s, %x : (tensor<?xf64>, tensor<?xf64>) -> tensor<?xf64>
    scf.yield %v : tensor<?xf64>
  }
  %z = arith.constant dense<1.0> : tensor<f64>
  %r = linalg.reduce { arith.mulf } ins(%t : tensor<?xf64>) outs(%z : tensor<f64>) dimensions = [0]
  %v = tensor.extract %r[] : tensor<f64>
  return %v : f64
}

func.func @shrinking(%x: tensor<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %z = arith.constant 1.0 : f64
  %t, %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%u = %x, %a = %z) -> (tensor<?xf64>, f64) {
    %n = tensor.dim %u, %c0 : tensor<?xf64>
    %m = arith.subi %n, %c1 : index
    %e = tensor.extract %u[%c0] : tensor<?xf64>
    %v = tensor.extract_slice %u[1] [%m] [1] : tensor<?xf64> to tensor<?xf64>
    %p = arith.mulf %a, %e : f64
    scf.yield %v, %p : tensor<?xf64>, f64
  }
  return %r : f64
}

func.func @buffer_of_vectors(%x: memref<4xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %b = memref.alloca() : memref<2xvector<2x2xf64>>
  %m = memref.expand_shape %x [[0,1]] output_shape [2,2] : memref<4xf64> into memref<2x2xf64>
  %v = vector.load %m[%c0, %c0] : memref<2x2xf64>, vector<2x2xf64>
  memref.store %v, %b[%c1] : memref<2xvector<2x2xf64>>
  scf.for %i = %c0 to %c3 step %c1 {
    %w = memref.load %b[%c1] : memref<2xvector<2x2xf64>>
    %p = arith.mulf %w, %v : vector<2x2xf64>
    %q = math.powf %p, %w : vector<2x2xf64>
    %a = math.absf %q : vector<2x2xf64>
    memref.store %a, %b[%c1] : memref<2xvector<2x2xf64>>
  }
  %w = memref.load %b[%c1] : memref<2xvector<2x2xf64>>
  %e = vector.extract %w[1, 0] : f64 from vector<2x2xf64>
  %z = vector.broadcast %e : f64 to vector<f64>
  %y = arith.mulf %z, %z : vector<f64>
  %r = vector.extract %y[] : f64 from vector<f64>
  return %r : f64
}

func.func @last_in_single_precision(%x: tensor<4xf64>) -> f64 {
  %z = arith.constant dense<1.0> : tensor<f32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]} ins(%x : tensor<4xf64>) outs(%z : tensor<f32>) {
  ^bb0(%a: f64, %s: f32):
    %t = arith.truncf %a : f64 to f32
    linalg.yield %t : f32
  } -> tensor<f32>
  %v = tensor.extract %r[] : tensor<f32>
  %w = arith.extf %v : f32 to f64
  %q = arith.mulf %w, %w : f64
  return %q : f64
}

func.func @products_by_diagonal(%x: tensor<4xf64>) -> tensor<3xf64> {
  %z = arith.constant dense<0.1> : tensor<3xf64>
  %m = tensor.expand_shape %x [[0,1]] output_shape [2,2] : tensor<4xf64> into tensor<2x2xf64>
  %r = linalg.generic {indexing_maps = [affine_map<(i,j) -> (i,j)>, affine_map<(i,j) -> (i+j)>], iterator_types = ["reduction","reduction"]} ins(%m : tensor<2x2xf64>) outs(%z : tensor<3xf64>) {
  ^bb0(%a: f64, %s: f64):
    %t = arith.mulf %a, %s : f64
    linalg.yield %t : f64
  } -> tensor<3xf64>
  return %r : tensor<3xf64>
}

func.func @softmax(%x: tensor<4xf64>) -> tensor<4xf64> {
  %z = arith.constant dense<0.0> : tensor<f64>
  %top = linalg.reduce { arith.maxnumf } ins(%x : tensor<4xf64>) outs(%z : tensor<f64>) dimensions = [0]
  %b = linalg.broadcast ins(%top : tensor<f64>) outs(%x : tensor<4xf64>) dimensions = [0]
  %d = arith.subf %x, %b : tensor<4xf64>
  %e = math.exp %d : tensor<4xf64>
  %s = linalg.reduce { arith.addf } ins(%e : tensor<4xf64>) outs(%z : tensor<f64>) dimensions = [0]
  %v = tensor.extract %s[] : tensor<f64>
  %w = tensor.splat %v : tensor<4xf64>
  %r = arith.divf %e, %w : tensor<4xf64>
  return %r : tensor<4xf64>
}
