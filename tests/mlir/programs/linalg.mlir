#ij = affine_map<(i, j) -> (i, j)>
#i_ = affine_map<(i, j) -> (i)>
#_j = affine_map<(i, j) -> (j)>
#none = affine_map<(i, j) -> ()>
#all = affine_map<(i) -> (i)>
#one = affine_map<(i) -> ()>

func.func @matmul(%a: tensor<?x?xf64>, %b: tensor<?x?xf64>, %c: tensor<?x?xf64>) -> tensor<?x?xf64> {
  %r = linalg.matmul ins(%a, %b : tensor<?x?xf64>, tensor<?x?xf64>) outs(%c : tensor<?x?xf64>) -> tensor<?x?xf64>
  return %r : tensor<?x?xf64>
}

func.func @matmul_of_itself(%a: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %r = linalg.matmul ins(%a, %a : tensor<3x3xf32>, tensor<3x3xf32>) outs(%a : tensor<3x3xf32>) -> tensor<3x3xf32>
  return %r : tensor<3x3xf32>
}

func.func @named(%a: tensor<4xf64>, %b: tensor<4xf64>, %k: f64) -> tensor<4xf64> {
  %e = tensor.empty() : tensor<4xf64>
  %mask = arith.constant dense<[true, false, false, true]> : tensor<4xi1>
  %0 = linalg.fill ins(%k : f64) outs(%e : tensor<4xf64>) -> tensor<4xf64>
  %1 = linalg.add ins(%a, %0 : tensor<4xf64>, tensor<4xf64>) outs(%e : tensor<4xf64>) -> tensor<4xf64>
  %2 = linalg.log ins(%1 : tensor<4xf64>) outs(%1 : tensor<4xf64>) -> tensor<4xf64>
  %3 = linalg.exp ins(%b : tensor<4xf64>) outs(%b : tensor<4xf64>) -> tensor<4xf64>
  %4 = linalg.sqrt ins(%a : tensor<4xf64>) outs(%e : tensor<4xf64>) -> tensor<4xf64>
  %5 = linalg.max ins(%4, %b : tensor<4xf64>, tensor<4xf64>) outs(%e : tensor<4xf64>) -> tensor<4xf64>
  %6 = linalg.min ins(%a, %b : tensor<4xf64>, tensor<4xf64>) outs(%e : tensor<4xf64>) -> tensor<4xf64>
  %7 = linalg.select ins(%mask, %2, %3 : tensor<4xi1>, tensor<4xf64>, tensor<4xf64>) outs(%e : tensor<4xf64>) -> tensor<4xf64>
  %8 = linalg.mul ins(%7, %5 : tensor<4xf64>, tensor<4xf64>) outs(%e : tensor<4xf64>) -> tensor<4xf64>
  %9 = linalg.sub ins(%8, %6 : tensor<4xf64>, tensor<4xf64>) outs(%e : tensor<4xf64>) -> tensor<4xf64>
  %r = linalg.copy ins(%9 : tensor<4xf64>) outs(%a : tensor<4xf64>) -> tensor<4xf64>
  return %r : tensor<4xf64>
}

func.func @rearranged(%a: tensor<2x3xf64>, %start: tensor<3xf64>) -> tensor<3xf64> {
  %e = tensor.empty() : tensor<2x4x3xf64>
  %f = tensor.empty() : tensor<4x3x2xf64>
  %wide = linalg.broadcast ins(%a : tensor<2x3xf64>) outs(%e : tensor<2x4x3xf64>) dimensions = [1]
  %turned = linalg.transpose ins(%wide : tensor<2x4x3xf64>) outs(%f : tensor<4x3x2xf64>) permutation = [1, 2, 0]
  %r = linalg.reduce ins(%turned : tensor<4x3x2xf64>) outs(%start : tensor<3xf64>) dimensions = [0, 2] (%x: f64, %sum: f64) {
    %sine = math.sin %x : f64
    %next = arith.subf %sum, %sine : f64
    linalg.yield %next : f64
  }
  return %r : tensor<3xf64>
}

func.func @row_products(%a: tensor<?x?xf64>, %start: tensor<?xf64>) -> tensor<?xf64> {
  %r = linalg.reduce ins(%a : tensor<?x?xf64>) outs(%start : tensor<?xf64>) dimensions = [1] (%x: f64, %p: f64) {
    %next = arith.mulf %x, %p : f64
    linalg.yield %next : f64
  }
  return %r : tensor<?xf64>
}

// Each step depends on the running value and on where it is, so the order matters.
func.func @recurrence(%a: tensor<2x3xf64>, %start: tensor<f64>, %k: f64) -> tensor<f64> {
  %r = linalg.generic {indexing_maps = [#ij, #none], iterator_types = ["reduction", "reduction"]} ins(%a : tensor<2x3xf64>) outs(%start : tensor<f64>) {
  ^bb0(%x: f64, %s: f64):
    %j = linalg.index 1 : index
    %n = arith.index_cast %j : index to i64
    %w = arith.sitofp %n : i64 to f64
    %kw = arith.mulf %k, %w : f64
    %angle = math.fma %s, %x, %kw : f64
    %next = math.sin %angle : f64
    linalg.yield %next : f64
  } -> tensor<f64>
  return %r : tensor<f64>
}

func.func @extremes(%a: tensor<3x4xf64>, %rows: tensor<3xf64>, %columns: tensor<4xf64>) -> (tensor<3xf64>, tensor<4xf64>) {
  %r, %c = linalg.generic {indexing_maps = [#ij, #i_, #_j], iterator_types = ["reduction", "reduction"]} ins(%a : tensor<3x4xf64>) outs(%rows, %columns : tensor<3xf64>, tensor<4xf64>) {
  ^bb0(%x: f64, %high: f64, %low: f64):
    %square = arith.mulf %x, %x : f64
    %higher = arith.maximumf %high, %square : f64
    %lower = arith.minnumf %low, %square : f64
    linalg.yield %higher, %lower : f64, f64
  } -> tensor<3xf64>, tensor<4xf64>
  return %r, %c : tensor<3xf64>, tensor<4xf64>
}

// The running sum is only read, and the running maximum only serves to find its place.
func.func @scans(%a: tensor<5xf64>) -> (tensor<5xf64>, f64) {
  %zero = arith.constant dense<0.0> : tensor<f64>
  %first = arith.constant dense<0> : tensor<index>
  %sums, %total, %top, %place = linalg.generic {indexing_maps = [#all, #all, #one, #one, #one], iterator_types = ["reduction"]} ins(%a : tensor<5xf64>) outs(%a, %zero, %zero, %first : tensor<5xf64>, tensor<f64>, tensor<f64>, tensor<index>) {
  ^bb0(%x: f64, %old: f64, %sum: f64, %best: f64, %at: index):
    %i = linalg.index 0 : index
    %next = arith.addf %sum, %x : f64
    %scaled = arith.mulf %next, %old : f64
    %wins = arith.cmpf ogt, %x, %best : f64
    %better = arith.select %wins, %x, %best : f64
    %there = arith.select %wins, %i, %at : index
    linalg.yield %scaled, %next, %better, %there : f64, f64, f64, index
  } -> tensor<5xf64>, tensor<f64>, tensor<f64>, tensor<index>
  %k = tensor.extract %place[] : tensor<index>
  %picked = tensor.extract %sums[%k] : tensor<5xf64>
  return %sums, %picked : tensor<5xf64>, f64
}

func.func @diagonal(%a: tensor<3x3xf64>, %v: tensor<3xf64>) -> tensor<3x3xf64> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i, 2 - i)>, #all, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]} ins(%a, %v : tensor<3x3xf64>, tensor<3xf64>) outs(%a : tensor<3x3xf64>) {
  ^bb0(%x: f64, %y: f64, %old: f64):
    %product = arith.mulf %x, %y : f64
    linalg.yield %product : f64
  } -> tensor<3x3xf64>
  return %r : tensor<3x3xf64>
}

func.func @gather(%table: tensor<?xf64>, %w: tensor<4xf64>) -> tensor<4xf64> {
  %picks = arith.constant dense<[2, 0, 2, 1]> : tensor<4xindex>
  %r = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel"]} ins(%picks : tensor<4xindex>) outs(%w : tensor<4xf64>) {
  ^bb0(%k: index, %weight: f64):
    %x = tensor.extract %table[%k] : tensor<?xf64>
    %product = arith.mulf %x, %weight : f64
    linalg.yield %product : f64
  } -> tensor<4xf64>
  return %r : tensor<4xf64>
}

func.func @convolve_and_pool(%image: tensor<1x2x7x5xf64>, %filter: tensor<2x2x2x2xf64>) -> tensor<1x2x2x1xf64> {
  %zeros = arith.constant dense<0.0> : tensor<1x2x3x3xf64>
  %lows = arith.constant dense<-1.0e9> : tensor<1x2x2x1xf64>
  %window = tensor.empty() : tensor<2x3xf64>
  %features = linalg.conv_2d_nchw_fchw {strides = dense<[2, 1]> : vector<2xi64>, dilations = dense<[1, 2]> : vector<2xi64>} ins(%image, %filter : tensor<1x2x7x5xf64>, tensor<2x2x2x2xf64>) outs(%zeros : tensor<1x2x3x3xf64>) -> tensor<1x2x3x3xf64>
  %r = linalg.pooling_nchw_max {strides = dense<1> : vector<2xi64>, dilations = dense<1> : vector<2xi64>} ins(%features, %window : tensor<1x2x3x3xf64>, tensor<2x3xf64>) outs(%lows : tensor<1x2x2x1xf64>) -> tensor<1x2x2x1xf64>
  return %r : tensor<1x2x2x1xf64>
}

// Buffers: an input that is overwritten later, one used twice, and an update in place.
func.func @buffers(%a: memref<3x3xf64>, %v: memref<3xf64>, %k: f64) -> f64 {
  %c = memref.alloc() : memref<3x3xf64>
  %total = memref.alloca() : memref<f64>
  linalg.fill ins(%k : f64) outs(%c : memref<3x3xf64>)
  linalg.matmul ins(%a, %a : memref<3x3xf64>, memref<3x3xf64>) outs(%c : memref<3x3xf64>)
  linalg.mul ins(%a, %c : memref<3x3xf64>, memref<3x3xf64>) outs(%a : memref<3x3xf64>)
  linalg.reduce ins(%a : memref<3x3xf64>) outs(%v : memref<3xf64>) dimensions = [0] (%x: f64, %p: f64) {
    %root = math.sqrt %x : f64
    %next = arith.mulf %root, %p : f64
    linalg.yield %next : f64
  }
  linalg.fill ins(%k : f64) outs(%total : memref<f64>)
  linalg.generic {indexing_maps = [#all, #one], iterator_types = ["reduction"]} ins(%v : memref<3xf64>) outs(%total : memref<f64>) {
  ^bb0(%x: f64, %sum: f64):
    %next = math.fma %x, %k, %sum : f64
    linalg.yield %next : f64
  }
  %r = memref.load %total[] : memref<f64>
  memref.dealloc %c : memref<3x3xf64>
  return %r : f64
}

func.func @buffers_in_a_loop(%w: memref<?x?xf64>, %x: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %x, %c0 : memref<?xf64>
  scf.for %step = %c0 to %c3 step %c1 {
    %y = memref.alloc(%n) : memref<?xf64>
    linalg.fill ins(%zero : f64) outs(%y : memref<?xf64>)
    linalg.generic {indexing_maps = [#ij, #_j, #i_], iterator_types = ["parallel", "reduction"]} ins(%w, %x : memref<?x?xf64>, memref<?xf64>) outs(%y : memref<?xf64>) {
    ^bb0(%a: f64, %b: f64, %sum: f64):
      %next = math.fma %a, %b, %sum : f64
      linalg.yield %next : f64
    }
    linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel"]} ins(%y : memref<?xf64>) outs(%x : memref<?xf64>) {
    ^bb0(%a: f64, %old: f64):
      %sine = math.sin %a : f64
      linalg.yield %sine : f64
    }
    memref.dealloc %y : memref<?xf64>
  }
  %r = memref.load %x[%c1] : memref<?xf64>
  return %r : f64
}

// Each element is written just before the next step reads it.
func.func @overlapping(%x: memref<5xf64>) -> f64 {
  %c4 = arith.constant 4 : index
  %front = memref.subview %x[0] [4] [1] : memref<5xf64> to memref<4xf64, strided<[1]>>
  %back = memref.subview %x[1] [4] [1] : memref<5xf64> to memref<4xf64, strided<[1], offset: 1>>
  linalg.mul ins(%front, %back : memref<4xf64, strided<[1]>>, memref<4xf64, strided<[1], offset: 1>>) outs(%back : memref<4xf64, strided<[1], offset: 1>>)
  %r = memref.load %x[%c4] : memref<5xf64>
  return %r : f64
}
