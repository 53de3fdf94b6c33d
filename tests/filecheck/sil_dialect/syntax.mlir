// RUN: xdsl-opt %s -p canonicalize | filecheck %s

// CHECK:      sil.func @first [ossa] (linkage = "hidden", function_type = !sil.type<"@convention(thin) (@inout Range<Int>) -> Int">) {
// CHECK-NEXT: ^bb0(%range: !sil.type<"*Range<Int>">):
// CHECK-NEXT:   %field = sil.struct_element_addr %range, #sil.member<"#Range.lowerBound"> -> !sil.type<"*Int">
// CHECK-NEXT:   %value = sil.load [trivial] %field -> !sil.type<"Int">
// CHECK-NEXT:   sil.return %value
sil.func @first [ossa] (linkage = "hidden", function_type = !sil.type<"@convention(thin) (@inout Range<Int>) -> Int">) {
^bb0(%range: !sil.type<"*Range<Int>">):
  %field = sil.struct_element_addr %range, #sil.member<"#Range.lowerBound"> -> !sil.type<"*Int">
  %value = sil.load [trivial] %field -> !sil.type<"Int">
  sil.return %value
}

// Sugar is expanded.
// CHECK: type = !sil.type<"Dictionary<String, Optional<Array<Int>>>">
sil.global @table (linkage = "public", type = !sil.type<"[String: [Int]?]">)

// A conversion there and back folds away.
// CHECK-LABEL: @converted
// CHECK-NEXT:  ^bb0
// CHECK-NEXT:    sil.destroy_value %f
sil.func @converted [ossa] (linkage = "hidden", function_type = !sil.type<"@convention(thin) (@owned @callee_guaranteed () -> @out Int) -> Never">) {
^bb0(%f: !sil.type<"@callee_guaranteed () -> @out Int">):
  %there = sil.convert_function %f to !sil.type<"@callee_guaranteed @substituted <T> () -> @out T for <Int>">
  %back = sil.convert_function %there to !sil.type<"@callee_guaranteed () -> @out Int">
  sil.destroy_value %back
  sil.unreachable
}
