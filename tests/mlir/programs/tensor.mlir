func.func @slices(%a: tensor<?x?xf64>) -> tensor<?x?xf64> {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c1 : tensor<?x?xf64>
  %row = tensor.extract_slice %a[%c1, 0] [1, %n] [1, 1] : tensor<?x?xf64> to tensor<?xf64>
  %corners = tensor.extract_slice %a[0, 0] [2, 2] [2, 3] : tensor<?x?xf64> to tensor<2x2xf64>
  %squares = arith.mulf %row, %row : tensor<?xf64>
  %sines = math.sin %corners : tensor<2x2xf64>
  %b = tensor.insert_slice %squares into %a[0, 0] [1, %n] [1, 1] : tensor<?xf64> into tensor<?x?xf64>
  %c = tensor.insert_slice %sines into %b[1, %c1] [2, 2] [1, 2] : tensor<2x2xf64> into tensor<?x?xf64>
  %r = arith.divf %c, %a : tensor<?x?xf64>
  return %r : tensor<?x?xf64>
}

func.func @reshapes(%a: tensor<?x3xf64>) -> tensor<3x2xf64> {
  %c3 = arith.constant 3 : index
  %shape = arith.constant dense<[1, 6]> : tensor<2xi32>
  %flat = tensor.collapse_shape %a [[0, 1]] : tensor<?x3xf64> into tensor<?xf64>
  %grown = math.exp %flat : tensor<?xf64>
  %row = tensor.reshape %grown(%shape) : (tensor<?xf64>, tensor<2xi32>) -> tensor<1x?xf64>
  %again = tensor.collapse_shape %row [[0, 1]] : tensor<1x?xf64> into tensor<?xf64>
  %both = arith.mulf %again, %flat : tensor<?xf64>
  %tall = tensor.expand_shape %both [[0, 1]] output_shape [%c3, 2] : tensor<?xf64> into tensor<?x2xf64>
  %r = tensor.cast %tall : tensor<?x2xf64> to tensor<3x2xf64>
  return %r : tensor<3x2xf64>
}

func.func @assembled(%a: tensor<?xf64>, %k: f64) -> tensor<?xf64> {
  %c2 = arith.constant 2 : index
  %square = arith.mulf %k, %k : f64
  %pair = tensor.from_elements %square, %k : tensor<2xf64>
  %same = tensor.splat %square[%c2] : tensor<?xf64>
  %joined = tensor.concat dim(0) %pair, %a, %same, %a : (tensor<2xf64>, tensor<?xf64>, tensor<?xf64>, tensor<?xf64>) -> tensor<?xf64>
  %padded = tensor.pad %joined low[1] high[%c2] {
  ^bb0(%i: index):
    %n = arith.index_cast %i : index to i64
    %w = arith.sitofp %n : i64 to f64
    %ramp = arith.mulf %w, %k : f64
    tensor.yield %ramp : f64
  } : tensor<?xf64> to tensor<?xf64>
  %r = math.cos %padded : tensor<?xf64>
  return %r : tensor<?xf64>
}

func.func @elementwise(%a: tensor<?xf64>, %b: tensor<?xf64>) -> tensor<?xf32> {
  %high = arith.maximumf %a, %b : tensor<?xf64>
  %power = math.powf %high, %b : tensor<?xf64>
  %negative = arith.negf %power : tensor<?xf64>
  %size = math.absf %negative : tensor<?xf64>
  %difference = arith.subf %size, %a : tensor<?xf64>
  %r = arith.truncf %difference : tensor<?xf64> to tensor<?xf32>
  return %r : tensor<?xf32>
}

func.func @running(%a: tensor<?xf64>) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c0 : tensor<?xf64>
  %r = scf.for %i = %c1 to %n step %c1 iter_args(%t = %a) -> (tensor<?xf64>) {
    %h = arith.subi %i, %c1 : index
    %x = tensor.extract %t[%h] : tensor<?xf64>
    %y = tensor.extract %t[%i] : tensor<?xf64>
    %z = tensor.extract %a[%h] : tensor<?xf64>
    %xyz = math.fma %x, %y, %z : f64
    %sine = math.sin %xyz : f64
    %next = tensor.insert %sine into %t[%i] : tensor<?xf64>
    scf.yield %next : tensor<?xf64>
  }
  return %r : tensor<?xf64>
}

// Tensors change places, are passed on twice, and are chosen by branches of every kind.
func.func @swapped(%a: tensor<?xf64>, %b: tensor<?xf64>) -> (tensor<?xf64>, tensor<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %outer = math.cos %b : tensor<?xf64>
  %p, %q = scf.for %i = %c0 to %c4 step %c1 iter_args(%u = %outer, %v = %a) -> (tensor<?xf64>, tensor<?xf64>) {
    %w = scf.index_switch %i -> tensor<?xf64>
    case 1 {
      scf.yield %outer : tensor<?xf64>
    }
    case 2 {
      scf.yield %v : tensor<?xf64>
    }
    default {
      %product = arith.mulf %u, %v : tensor<?xf64>
      scf.yield %product : tensor<?xf64>
    }
    %early = arith.cmpi slt, %i, %c1 : index
    %kept = arith.select %early, %u, %v : tensor<?xf64>
    scf.yield %kept, %w : tensor<?xf64>, tensor<?xf64>
  }
  return %q, %q : tensor<?xf64>, tensor<?xf64>
}

func.func @shrunk(%a: tensor<3xf64>, %b: tensor<3xf64>) -> tensor<3xf64> {
  %c0 = arith.constant 0 : index
  %limit = arith.constant 0.1 : f64
  %half = arith.constant dense<0.5> : tensor<3xf64>
  %r = scf.while (%t = %a) : (tensor<3xf64>) -> tensor<3xf64> {
    %x = tensor.extract %t[%c0] : tensor<3xf64>
    %more = arith.cmpf ogt, %x, %limit : f64
    scf.condition(%more) %t : tensor<3xf64>
  } do {
  ^bb0(%u: tensor<3xf64>):
    %scaled = func.call @damped(%u, %b) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %next = arith.mulf %scaled, %half : tensor<3xf64>
    scf.yield %next : tensor<3xf64>
  }
  return %r : tensor<3xf64>
}

func.func private @damped(%a: tensor<3xf64>, %b: tensor<3xf64>) -> tensor<3xf64> {
  %factor = math.tanh %b : tensor<3xf64>
  %r = arith.mulf %a, %factor : tensor<3xf64>
  return %r : tensor<3xf64>
}

func.func @blocks(%a: tensor<?xf64>, %b: tensor<?xf64>) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %kept = math.sin %b : tensor<?xf64>
  %dropped = math.exp %b : tensor<?xf64>
  %x = tensor.extract %a[%c0] : tensor<?xf64>
  %y = tensor.extract %b[%c0] : tensor<?xf64>
  %less = arith.cmpf olt, %x, %y : f64
  cf.cond_br %less, ^left(%kept, %c0 : tensor<?xf64>, index), ^right(%dropped, %c0 : tensor<?xf64>, index)
^left(%t: tensor<?xf64>, %i: index):
  %t1 = tensor.insert %x into %t[%c1] : tensor<?xf64>
  %i1 = arith.addi %i, %c1 : index
  cf.br ^right(%t1, %i1 : tensor<?xf64>, index)
^right(%u: tensor<?xf64>, %j: index):
  %u1 = arith.mulf %u, %kept : tensor<?xf64>
  %more = arith.cmpi slt, %j, %c3 : index
  cf.cond_br %more, ^left(%u1, %j : tensor<?xf64>, index), ^exit
^exit:
  %r = arith.addf %u, %u1 : tensor<?xf64>
  return %r : tensor<?xf64>
}

func.func @recursive(%a: tensor<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c0 : tensor<?xf64>
  %first = tensor.extract %a[%c0] : tensor<?xf64>
  %last = arith.cmpi eq, %n, %c1 : index
  %r = scf.if %last -> (f64) {
    scf.yield %first : f64
  } else {
    %fewer = arith.subi %n, %c1 : index
    %tail = tensor.extract_slice %a[1] [%fewer] [1] : tensor<?xf64> to tensor<?xf64>
    %roots = math.sqrt %tail : tensor<?xf64>
    %rest = func.call @recursive(%roots) : (tensor<?xf64>) -> f64
    %product = arith.mulf %first, %rest : f64
    scf.yield %product : f64
  }
  return %r : f64
}

func.func @through_buffers(%x: memref<?xf64>) -> tensor<?xf64> {
  %copy = bufferization.clone %x : memref<?xf64> to memref<?xf64>
  %before = bufferization.to_tensor %copy restrict : memref<?xf64> to tensor<?xf64>
  %sines = math.sin %before : tensor<?xf64>
  bufferization.materialize_in_destination %sines in writable %x : (tensor<?xf64>, memref<?xf64>) -> ()
  %after = bufferization.to_tensor %x restrict : memref<?xf64> to tensor<?xf64>
  %r = arith.mulf %before, %after : tensor<?xf64>
  memref.dealloc %copy : memref<?xf64>
  return %r : tensor<?xf64>
}
