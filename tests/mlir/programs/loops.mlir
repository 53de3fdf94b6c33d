func.func @triangle(%x: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f64
  %n = memref.dim %x, %c0 : memref<?xf64>
  %r = affine.for %i = 0 to %n step 2 iter_args(%outer = %one) -> (f64) {
    %row = affine.for %j = max affine_map<(i) -> (0, i - 1)>(%i) to min affine_map<(i)[n] -> (i + 3, n)>(%i)[%n] iter_args(%inner = %outer) -> (f64) {
      %wrapped = affine.apply affine_map<(j) -> ((j - 3) mod 4 + (j - 3) floordiv 4 + j ceildiv 9)>(%j)
      %k = affine.min affine_map<(k)[n] -> (k, n - 4)>(%wrapped)[%n]
      %a = affine.load %x[%j] : memref<?xf64>
      %b = memref.load %x[%k] : memref<?xf64>
      %next = math.fma %inner, %a, %b : f64
      %sine = math.sin %next : f64
      affine.store %sine, %x[%j] : memref<?xf64>
      affine.yield %sine : f64
    }
    affine.yield %row : f64
  }
  return %r : f64
}

func.func @guarded(%x: memref<2x3xf64>) -> f64 {
  "affine.parallel"() <{reductions = [], lowerBoundsMap = affine_map<() -> (0, 0)>, lowerBoundsGroups = dense<1> : tensor<2xi32>, upperBoundsMap = affine_map<() -> (2, 3, 7)>, upperBoundsGroups = dense<[1, 2]> : tensor<2xi32>, steps = [1, 1]}> ({
  ^bb0(%i: index, %j: index):
    %old = affine.load %x[%i, %j] : memref<2x3xf64>
    %new = "affine.if"(%i, %j) <{condition = affine_set<(i, j) : (j - i - 1 >= 0)>}> ({
      %grown = math.exp %old : f64
      affine.yield %grown : f64
    }, {
      affine.yield %old : f64
    }) : (index, index) -> f64
    affine.store %new, %x[%i, %j] : memref<2x3xf64>
    affine.yield
  }) : () -> ()
  %a = affine.load %x[1, 2] : memref<2x3xf64>
  %b = affine.load %x[1, 1] : memref<2x3xf64>
  %r = arith.mulf %a, %b : f64
  return %r : f64
}

func.func @parallel(%x: memref<?x?xf64>, %k: f64) -> (f64, f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %m = memref.dim %x, %c0 : memref<?x?xf64>
  %n = memref.dim %x, %c1 : memref<?x?xf64>
  %product, %top = "scf.parallel"(%c0, %c1, %m, %n, %c1, %c2, %k, %k) <{operandSegmentSizes = array<i32: 2, 2, 2, 2>}> ({
  ^bb0(%i: index, %j: index):
    %a = memref.load %x[%i, %j] : memref<?x?xf64>
    %b = arith.addf %a, %k : f64
    memref.store %b, %x[%i, %j] : memref<?x?xf64>
    scf.reduce(%a, %b : f64, f64) {
    ^bb0(%p: f64, %q: f64):
      %both = arith.mulf %p, %q : f64
      scf.reduce.return %both : f64
    }, {
    ^bb0(%p: f64, %q: f64):
      %larger = arith.maximumf %p, %q : f64
      scf.reduce.return %larger : f64
    }
  }) : (index, index, index, index, index, index, f64, f64) -> (f64, f64)
  return %product, %top : f64, f64
}

func.func @switched(%x: f64, %y: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %r = scf.for %i = %c0 to %c5 step %c1 iter_args(%s = %x) -> (f64) {
    %next = scf.index_switch %i -> f64
    case 1 {
      %product = arith.mulf %s, %y : f64
      scf.yield %product : f64
    }
    case 3 {
      %chosen = scf.execute_region -> (f64) {
        %less = arith.cmpf olt, %x, %y : f64
        cf.cond_br %less, ^first, ^second
      ^first:
        %sum = arith.addf %s, %x : f64
        scf.yield %sum : f64
      ^second:
        %ratio = arith.divf %s, %y : f64
        scf.yield %ratio : f64
      }
      scf.yield %chosen : f64
    }
    default {
      %sine = math.sin %s : f64
      scf.yield %sine : f64
    }
    scf.yield %next : f64
  }
  return %r : f64
}
