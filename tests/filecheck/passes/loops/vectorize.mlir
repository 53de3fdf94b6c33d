// RUN: xdsl-opt %s -p 'ad-vectorize{fastmath=true}' | xdsl-opt | filecheck %s

// An innermost loop keeps partial sums, and is followed by the original for what is left over.
// CHECK-LABEL: @dot
// CHECK:      scf.for {{.*}} -> (vector<8xf64>)
// CHECK:        vector.load %x
// CHECK:        arith.addf {{.*}} : vector<8xf64>
// CHECK:      vector.reduction <add>, {{.*}} fastmath<reassoc,nsz>
// CHECK:      scf.for {{.*}} -> (f64)
func.func @dot(%x: memref<?xf64> {llvm.noalias}, %y: memref<?xf64> {llvm.noalias}, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> (f64) {
    %a = memref.load %x[%i] : memref<?xf64>
    %b = memref.load %y[%i] : memref<?xf64>
    %p = arith.mulf %a, %b : f64
    %t = arith.addf %s, %p : f64
    scf.yield %t : f64
  }
  func.return %sum : f64
}

// Around a recurrence, the outer loop gets four registers of lanes. Coefficients stay scalar.
// CHECK-LABEL: @horner
// CHECK:        vector.load %t
// CHECK:        vector.maskedload %t
// CHECK:        scf.for {{.*}} to %m {{.*}} -> (vector<16xf64>)
// CHECK:          memref.load %c
// CHECK-NOT:  scf.for
// CHECK:      func.return
func.func @horner(%c: memref<?xf64> {llvm.noalias}, %t: memref<?xf64> {llvm.noalias}, %m: index, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> (f64) {
    %x = memref.load %t[%i] : memref<?xf64>
    %value = scf.for %j = %c0 to %m step %c1 iter_args(%p = %zero) -> (f64) {
      %k = memref.load %c[%j] : memref<?xf64>
      %q = arith.mulf %p, %x : f64
      %r = arith.addf %q, %k : f64
      scf.yield %r : f64
    }
    %u = arith.addf %s, %value : f64
    scf.yield %u : f64
  }
  func.return %sum : f64
}

// CHECK-LABEL: @separate_buffers
// CHECK: vector.store
func.func @separate_buffers(%x: memref<?xf64> {llvm.noalias}, %y: memref<?xf64> {llvm.noalias}, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %next = arith.addi %i, %c1 : index
    %a = memref.load %x[%i] : memref<?xf64>
    %b = arith.mulf %a, %a : f64
    memref.store %b, %y[%next] : memref<?xf64>
  }
  func.return
}

// CHECK-LABEL: @possible_overlap
// CHECK-NOT: vector
func.func @possible_overlap(%x: memref<?xf64>, %y: memref<?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %next = arith.addi %i, %c1 : index
    %a = memref.load %x[%i] : memref<?xf64>
    %b = arith.mulf %a, %a : f64
    memref.store %b, %y[%next] : memref<?xf64>
  }
  func.return
}

// CHECK-LABEL: @carried_through_memory
// CHECK-NOT: vector
func.func @carried_through_memory(%x: memref<?xf64> {llvm.noalias}, %y: memref<?xf64> {llvm.noalias}, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %next = arith.addi %i, %c1 : index
    %a = memref.load %y[%i] : memref<?xf64>
    %b = arith.mulf %a, %a : f64
    memref.store %b, %y[%next] : memref<?xf64>
  }
  func.return
}

// Overlapping sums become one update.
// CHECK-LABEL: @reverse_stencil
// CHECK:      vector.shuffle
// CHECK:      vector.store {{.*}}, %d
// CHECK-NEXT: scf.yield
func.func @reverse_stencil(%seed: memref<?xf64> {llvm.noalias}, %d: memref<?xf64> {llvm.noalias}, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.for %i = %c0 to %n step %c1 {
    %g = memref.load %seed[%i] : memref<?xf64>
    %k = arith.addi %i, %c2 : index
    %old0 = memref.load %d[%i] : memref<?xf64>
    %new0 = ad.add %old0, %g : f64
    memref.store %new0, %d[%i] : memref<?xf64>
    %old2 = memref.load %d[%k] : memref<?xf64>
    %new2 = ad.add %old2, %g : f64
    memref.store %new2, %d[%k] : memref<?xf64>
  }
  func.return
}

// A row that each iteration reads many times is copied once into a buffer with lanes.
// CHECK-LABEL: @packed
// CHECK:      [[ROW:%.*]] = memref.alloc({{.*}}) : memref<?x16xf64>
// CHECK:      memref.load %x
// CHECK:      vector.store {{.*}}, [[ROW]]
// CHECK-NOT:  memref.load %x
// CHECK:      vector.load [[ROW]]
// CHECK:      memref.dealloc [[ROW]]
func.func @packed(%x: memref<?xf64> {llvm.noalias}, %out: memref<?xf64> {llvm.noalias}, %m: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %n step %c1 {
    %row = arith.muli %i, %m : index
    %last = scf.for %r = %c0 to %m step %c1 iter_args(%outer = %zero) -> (f64) {
      %inner = scf.for %j = %c0 to %m step %c1 iter_args(%p = %outer) -> (f64) {
        %k = arith.addi %row, %j : index
        %a = memref.load %x[%k] : memref<?xf64>
        %q = arith.subf %a, %p : f64
        scf.yield %q : f64
      }
      scf.yield %inner : f64
    }
    memref.store %last, %out[%i] : memref<?xf64>
  }
  func.return
}

// Four rows of a matrix share each load of the vector.
// CHECK-LABEL: @matrix_vector
// CHECK:      -> (vector<4xf64>, vector<4xf64>, vector<4xf64>, vector<4xf64>)
// CHECK-COUNT-4: vector.load %w
// CHECK:      vector.load %x
// CHECK-NOT:  vector.load
// CHECK:      scf.yield
func.func @matrix_vector(%w: memref<?xf64> {llvm.noalias}, %x: memref<?xf64> {llvm.noalias}, %y: memref<?xf64> {llvm.noalias}, %m: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %n step %c1 {
    %row = arith.muli %i, %m : index
    %sum = scf.for %j = %c0 to %m step %c1 iter_args(%s = %zero) -> (f64) {
      %k = arith.addi %row, %j : index
      %a = memref.load %w[%k] : memref<?xf64>
      %b = memref.load %x[%j] : memref<?xf64>
      %p = arith.mulf %a, %b : f64
      %t = arith.addf %s, %p : f64
      scf.yield %t : f64
    }
    memref.store %sum, %y[%i] : memref<?xf64>
  }
  func.return
}

// A function that a recurrence needs, but does not feed, gets a loop of its own.
// CHECK-LABEL: @forced
// CHECK:      math.exp {{.*}} : vector<8xf64>
// CHECK:      scf.for {{.*}} -> (f64)
// CHECK-NOT:  math.exp
// CHECK:      func.return
func.func @forced(%x: memref<?xf64> {llvm.noalias}, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> (f64) {
    %a = memref.load %x[%i] : memref<?xf64>
    %e = math.exp %a : f64
    %t = arith.subf %e, %s : f64
    scf.yield %t : f64
  }
  func.return %end : f64
}

// A descending loop is turned round.
// CHECK-LABEL: @descending
// CHECK-NOT:  vector.insert
// CHECK:      vector.load %x
func.func @descending(%x: memref<?xf64> {llvm.noalias}, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %k = arith.subi %n, %i : index
    %a = memref.load %x[%k] : memref<?xf64>
    %b = math.sqrt %a : f64
    memref.store %b, %x[%k] : memref<?xf64>
  }
  func.return
}

// A row is not copied ahead of the check that guards it.
// CHECK-LABEL: @checked_row
// CHECK-NOT:  memref.alloc
// CHECK:      rt.check
func.func @checked_row(%x: memref<?xf64> {llvm.noalias}, %out: memref<?xf64> {llvm.noalias}, %m: index, %n: index, %size: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %n step %c1 {
    %row = arith.muli %i, %m : index
    %last = scf.for %r = %c0 to %m step %c1 iter_args(%outer = %zero) -> (f64) {
      %inner = scf.for %j = %c0 to %m step %c1 iter_args(%p = %outer) -> (f64) {
        %k = arith.addi %row, %j : index
        %fits = arith.cmpi ult, %k, %size : index
        rt.check %fits, "out of range"
        %a = memref.load %x[%k] : memref<?xf64>
        %q = arith.subf %a, %p : f64
        scf.yield %q : f64
      }
      scf.yield %inner : f64
    }
    memref.store %last, %out[%i] : memref<?xf64>
  }
  func.return
}
