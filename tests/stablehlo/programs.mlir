// A square root by Newton's method, which runs until it has converged.
func.func @root(%a: tensor<f64>) -> tensor<f64> {
  %half = stablehlo.constant dense<0.5> : tensor<f64>
  %r = stablehlo.while(%x = %a) : tensor<f64>
  cond {
    %square = stablehlo.multiply %x, %x : tensor<f64>
    %excess = stablehlo.subtract %square, %a : tensor<f64>
    %size = stablehlo.abs %excess : tensor<f64>
    %tolerance = stablehlo.constant dense<1.0e-14> : tensor<f64>
    %again = stablehlo.compare GT, %size, %tolerance, FLOAT : (tensor<f64>, tensor<f64>) -> tensor<i1>
    stablehlo.return %again : tensor<i1>
  } do {
    %other = stablehlo.divide %a, %x : tensor<f64>
    %sum = stablehlo.add %x, %other : tensor<f64>
    %mean = stablehlo.multiply %sum, %half : tensor<f64>
    stablehlo.return %mean : tensor<f64>
  }
  return %r : tensor<f64>
}

// Each element but the first is multiplied by its predecessor, where that exceeds one.
func.func @chain(%x: tensor<40xf64>) -> tensor<40xf64> {
  %one = stablehlo.constant dense<1> : tensor<i32>
  %r:2 = stablehlo.while(%i = %one, %y = %x) : tensor<i32>, tensor<40xf64>
  cond {
    %n = stablehlo.constant dense<40> : tensor<i32>
    %again = stablehlo.compare LT, %i, %n, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %again : tensor<i1>
  } do {
    %j = stablehlo.subtract %i, %one : tensor<i32>
    %old = stablehlo.dynamic_slice %x, %j, sizes = [1] : (tensor<40xf64>, tensor<i32>) -> tensor<1xf64>
    %limit = stablehlo.constant dense<1.0> : tensor<1xf64>
    %tests = stablehlo.compare GT, %old, %limit : (tensor<1xf64>, tensor<1xf64>) -> tensor<1xi1>
    %test = stablehlo.reshape %tests : (tensor<1xi1>) -> tensor<i1>
    %next = "stablehlo.if"(%test) ({
      %a = stablehlo.dynamic_slice %y, %j, sizes = [1] : (tensor<40xf64>, tensor<i32>) -> tensor<1xf64>
      %b = stablehlo.dynamic_slice %y, %i, sizes = [1] : (tensor<40xf64>, tensor<i32>) -> tensor<1xf64>
      %c = stablehlo.multiply %a, %b : tensor<1xf64>
      %z = stablehlo.dynamic_update_slice %y, %c, %i : (tensor<40xf64>, tensor<1xf64>, tensor<i32>) -> tensor<40xf64>
      stablehlo.return %z : tensor<40xf64>
    }, {
      stablehlo.return %y : tensor<40xf64>
    }) : (tensor<i1>) -> tensor<40xf64>
    %k = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %k, %next : tensor<i32>, tensor<40xf64>
  }
  return %r#1 : tensor<40xf64>
}

func.func @chain_total(%x: tensor<40xf64>) -> tensor<f64> {
  %y = call @chain(%x) : (tensor<40xf64>) -> tensor<40xf64>
  %zero = stablehlo.constant dense<0.0> : tensor<f64>
  %total = stablehlo.reduce(%y init: %zero) applies stablehlo.add across dimensions = [0]
    : (tensor<40xf64>, tensor<f64>) -> tensor<f64>
  return %total : tensor<f64>
}

func.func @product(%a: tensor<2x3x4xf64>, %b: tensor<4x2x5xf64>) -> tensor<2x3x5xf64> {
  %c = stablehlo.dot_general %a, %b, batching_dims = [0] x [1], contracting_dims = [2] x [0]
    : (tensor<2x3x4xf64>, tensor<4x2x5xf64>) -> tensor<2x3x5xf64>
  return %c : tensor<2x3x5xf64>
}

func.func @filter(%x: tensor<1x1x12xf64>, %w: tensor<1x1x3xf64>) -> tensor<1x1x7xf64> {
  %y = stablehlo.convolution(%x, %w) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0],
    window = {stride = [2], pad = [[2, 2]], reverse = [true]}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
    : (tensor<1x1x12xf64>, tensor<1x1x3xf64>) -> tensor<1x1x7xf64>
  return %y : tensor<1x1x7xf64>
}

func.func @sorted_sums(%x: tensor<11xf64>) -> tensor<11xf64> {
  %sorted = "stablehlo.sort"(%x) ({
  ^bb0(%a: tensor<f64>, %b: tensor<f64>):
    %less = stablehlo.compare LT, %a, %b, TOTALORDER : (tensor<f64>, tensor<f64>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) : (tensor<11xf64>) -> tensor<11xf64>
  %zero = stablehlo.constant dense<0.0> : tensor<f64>
  %sums = "stablehlo.reduce_window"(%sorted, %zero)
    <{window_dimensions = array<i64: 11>, padding = dense<[[10, 0]]> : tensor<1x2xi64>}> ({
  ^bb0(%a: tensor<f64>, %b: tensor<f64>):
    %sum = stablehlo.add %a, %b : tensor<f64>
    stablehlo.return %sum : tensor<f64>
  }) : (tensor<11xf64>, tensor<f64>) -> tensor<11xf64>
  return %sums : tensor<11xf64>
}

// Adds to each x[i] the x[i] that a gather finds.
func.func @gather_scatter(%x: tensor<10xf64>, %i: tensor<9xi32>) -> tensor<10xf64> {
  %found = "stablehlo.gather"(%x, %i) <{slice_sizes = array<i64: 1>, dimension_numbers =
    #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}>
    : (tensor<10xf64>, tensor<9xi32>) -> tensor<9xf64>
  %y = "stablehlo.scatter"(%x, %i, %found) <{scatter_dimension_numbers = #stablehlo.scatter<
    inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%a: tensor<f64>, %b: tensor<f64>):
    %sum = stablehlo.add %a, %b : tensor<f64>
    stablehlo.return %sum : tensor<f64>
  }) : (tensor<10xf64>, tensor<9xi32>, tensor<9xf64>) -> tensor<10xf64>
  return %y : tensor<10xf64>
}

func.func @integers(%x: tensor<3xi8>, %y: tensor<3xi8>, %f: tensor<4xf32>)
    -> (tensor<3xi8>, tensor<3xi8>, tensor<3xi8>, tensor<4xui8>) {
  %quotient = stablehlo.divide %x, %y : tensor<3xi8>
  %rest = stablehlo.remainder %x, %y : tensor<3xi8>
  %shifted = stablehlo.shift_right_arithmetic %x, %y : tensor<3xi8>
  %whole = stablehlo.convert %f : (tensor<4xf32>) -> tensor<4xui8>
  return %quotient, %rest, %shifted, %whole : tensor<3xi8>, tensor<3xi8>, tensor<3xi8>, tensor<4xui8>
}

func.func @erf_inv(%x: tensor<f64>) -> tensor<f64> {
  %y = chlo.erf_inv %x : tensor<f64> -> tensor<f64>
  return %y : tensor<f64>
}

func.func @digamma(%x: tensor<f64>) -> tensor<f64> {
  %y = chlo.digamma %x : tensor<f64> -> tensor<f64>
  return %y : tensor<f64>
}

func.func @logaddexp(%a: tensor<f64>, %b: tensor<f64>) -> tensor<f64> {
  %larger = stablehlo.maximum %a, %b : tensor<f64>
  %difference = stablehlo.subtract %a, %b : tensor<f64>
  %distance = stablehlo.abs %difference : tensor<f64>
  %exponent = stablehlo.negate %distance : tensor<f64>
  %ratio = stablehlo.exponential %exponent : tensor<f64>
  %rest = stablehlo.log_plus_one %ratio : tensor<f64>
  %sum = stablehlo.add %larger, %rest : tensor<f64>
  return %sum : tensor<f64>
}

// |x + ix|² + |x|²
func.func @squared_sizes(%x: tensor<f64>) -> tensor<f64> {
  %z = stablehlo.complex %x, %x : tensor<complex<f64>>
  %modulus = stablehlo.abs %z : (tensor<complex<f64>>) -> tensor<f64>
  %first = stablehlo.multiply %modulus, %modulus : tensor<f64>
  %size = stablehlo.abs %x : tensor<f64>
  %second = chlo.square %size : tensor<f64> -> tensor<f64>
  %sum = stablehlo.add %first, %second : tensor<f64>
  return %sum : tensor<f64>
}
