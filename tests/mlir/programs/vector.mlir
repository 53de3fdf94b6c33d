func.func @lanes(%a: vector<4xf64>, %k: f64) -> vector<4xf64> {
  %c2 = arith.constant 2 : index
  %ks = vector.broadcast %k : f64 to vector<4xf64>
  %high = arith.maximumf %a, %ks : vector<4xf64>
  %mixed = vector.shuffle %high, %a [7, 0, 0, 5] : vector<4xf64>, vector<4xf64>
  %x = vector.extract %mixed[%c2] : f64 from vector<4xf64>
  %b = vector.insert %x, %a[1] : f64 into vector<4xf64>
  %sines = math.sin %b : vector<4xf64>
  %r = vector.fma %sines, %mixed, %ks : vector<4xf64>
  return %r : vector<4xf64>
}

func.func @reductions(%a: vector<3xf32>, %k: f32) -> f32 {
  %sum = vector.reduction <add>, %a, %k : vector<3xf32> into f32
  %product = vector.reduction <mul>, %a, %sum : vector<3xf32> into f32
  %high = vector.reduction <maximumf>, %a : vector<3xf32> into f32
  %low = vector.reduction <minnumf>, %a : vector<3xf32> into f32
  %r = math.fma %product, %high, %low : f32
  return %r : f32
}

func.func @matrices(%a: vector<2x3xf64>, %v: vector<3xf64>) -> vector<2x3xf64> {
  %c1 = arith.constant 1 : index
  %weights = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : vector<2x3xf64>
  %rows = vector.broadcast %v : vector<3xf64> to vector<2x3xf64>
  %b = vector.fma %rows, %a, %weights : vector<2x3xf64>
  %row = vector.extract %b[%c1] : vector<3xf64> from vector<2x3xf64>
  %c = vector.insert %row, %a[0] : vector<3xf64> into vector<2x3xf64>
  %d = vector.shuffle %b, %c [2, 0] : vector<2x3xf64>, vector<2x3xf64>
  %r = arith.mulf %d, %a : vector<2x3xf64>
  return %r : vector<2x3xf64>
}

func.func @masked(%x: memref<?xf64>, %k: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %ks = vector.broadcast %k : f64 to vector<4xf64>
  %mask = vector.create_mask %c3 : vector<4xi1>
  %tail = vector.maskedload %x[%c3], %mask, %ks : memref<?xf64>, vector<4xi1>, vector<4xf64> into vector<4xf64>
  %head = vector.load %x[%c0] : memref<?xf64>, vector<4xf64>
  %both = arith.mulf %head, %tail : vector<4xf64>
  vector.store %both, %x[%c1] : memref<?xf64>, vector<4xf64>
  vector.maskedstore %x[%c0], %mask, %tail : memref<?xf64>, vector<4xi1>, vector<4xf64>
  %last = affine.vector_load %x[%c1 + 1] : memref<?xf64>, vector<4xf64>
  %r = vector.reduction <mul>, %last : vector<4xf64> into f64
  return %r : f64
}

func.func @transfers(%a: tensor<?x?xf64>, %k: f64) -> tensor<?x?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %turned = vector.transfer_read %a[%c1, %c1], %k {permutation_map = affine_map<(i, j) -> (j, i)>} : tensor<?x?xf64>, vector<2x3xf64>
  %spread = vector.transfer_read %a[%c0, %c0], %k {in_bounds = [true, true], permutation_map = affine_map<(i, j) -> (0, j)>} : tensor<?x?xf64>, vector<2x3xf64>
  %product = arith.mulf %turned, %spread : vector<2x3xf64>
  %r = vector.transfer_write %product, %a[%c0, %c1] : vector<2x3xf64>, tensor<?x?xf64>
  return %r : tensor<?x?xf64>
}
