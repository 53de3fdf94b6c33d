// RUN: xdsl-opt %s -p ad-remove-refcounts | filecheck %s

// The caller keeps an argument alive, whatever else is released.
func.func @argument(%a: !rt.ref, %other: !rt.ref) -> i64 {
  rt.retain %a
  rt.release %other
  %n = rt.length %a
  rt.release %a
  func.return %n : i64
}
// CHECK-LABEL: @argument
// CHECK-NEXT:    rt.release %other
// CHECK-NEXT:    rt.length
// CHECK-NEXT:    func.return

func.func @last_use_comes_first(%rows: !rt.ref, %i: i64) -> i64 {
  %row = rt.load %rows[%i] : !rt.ref
  rt.retain %row
  %n = rt.length %row
  rt.release %rows
  rt.release %row
  func.return %n : i64
}
// CHECK-LABEL: @last_use_comes_first
// CHECK-NEXT:    rt.load
// CHECK-NEXT:    rt.length
// CHECK-NEXT:    rt.release %rows
// CHECK-NEXT:    func.return

func.func @outlives_its_owner(%rows: !rt.ref, %i: i64) -> i64 {
  %row = rt.load %rows[%i] : !rt.ref
  rt.retain %row
  rt.release %rows
  %n = rt.length %row
  rt.release %row
  func.return %n : i64
}
// CHECK-LABEL: @outlives_its_owner
// CHECK:         rt.retain %row
// CHECK:         rt.release %row{{$}}

func.func @count_is_tested(%a: !rt.ref) -> i1 {
  rt.retain %a
  %unique = rt.is_unique %a
  rt.release %a
  func.return %unique : i1
}
// CHECK-LABEL: @count_is_tested
// CHECK-NEXT:    rt.retain %a
// CHECK-NEXT:    rt.is_unique
// CHECK-NEXT:    rt.release %a
