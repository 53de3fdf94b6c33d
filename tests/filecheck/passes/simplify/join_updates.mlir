// RUN: xdsl-opt %s -p ad-join-updates | filecheck %s

// CHECK-LABEL: func.func @cleared
// CHECK:      memref.store %zero, %d[%i]
// CHECK-NEXT: %again = memref.load %d[%i]
// CHECK-NEXT: %back = ad.add %again, %taken
// CHECK-NEXT: memref.store %back, %d[%i]
// CHECK-NEXT: %other = memref.load %d[%j]
// CHECK-NEXT: %more = ad.add %other, %taken
// CHECK-NEXT: memref.store %more, %d[%j]
func.func @cleared(%d: memref<?xf64>, %j: index, %n: index, %one: index, %zero: f64) {
  scf.for %i = %one to %n step %one {
    %taken = memref.load %d[%i] : memref<?xf64>
    memref.store %zero, %d[%i] : memref<?xf64>
    %other = memref.load %d[%j] : memref<?xf64>
    %more = ad.add %other, %taken : f64
    memref.store %more, %d[%j] : memref<?xf64>
    %again = memref.load %d[%i] : memref<?xf64>
    %back = ad.add %again, %taken : f64
    memref.store %back, %d[%i] : memref<?xf64>
  }
  return
}

// The second term is what the first update has loaded.
// CHECK-LABEL: func.func @read_between
// CHECK:      memref.store %zero, %d[%i]
// CHECK-NEXT: %other = memref.load %d[%j]
func.func @read_between(%d: memref<?xf64>, %j: index, %n: index, %one: index, %zero: f64) {
  scf.for %i = %one to %n step %one {
    %taken = memref.load %d[%i] : memref<?xf64>
    memref.store %zero, %d[%i] : memref<?xf64>
    %other = memref.load %d[%j] : memref<?xf64>
    %more = ad.add %other, %taken : f64
    memref.store %more, %d[%j] : memref<?xf64>
    %again = memref.load %d[%i] : memref<?xf64>
    %back = ad.add %again, %other : f64
    memref.store %back, %d[%i] : memref<?xf64>
  }
  return
}
