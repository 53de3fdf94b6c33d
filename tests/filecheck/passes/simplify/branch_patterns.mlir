// RUN: xdsl-opt %s -p ad-fold | filecheck %s

func.func private @effect(i32)

// CHECK-LABEL: func.func @expand_switch
// CHECK:         %[[IS_SEVEN:.*]] = arith.cmpi eq, %flag, %{{.*}} : i32
// CHECK-NEXT:    cf.cond_br %[[IS_SEVEN]]
// CHECK-NOT:     cf.switch
func.func @expand_switch(%flag: i32, %x: i32) {
  cf.switch %flag : i32, [default: ^end, 7: ^seven]
^seven:
  func.call @effect(%x) : (i32) -> ()
  cf.br ^end
^end:
  func.return
}

// CHECK-LABEL: func.func @bypass_empty_block
// CHECK-NEXT:    cf.cond_br %c, ^[[END:[a-z0-9]+]](%x : i32), ^[[END]](%y : i32)
func.func @bypass_empty_block(%c: i1, %x: i32, %y: i32) -> i32 {
  cf.cond_br %c, ^first, ^second
^first:
  cf.br ^end(%x : i32)
^second:
  cf.br ^end(%y : i32)
^end(%z: i32):
  func.return %z : i32
}

// Empty blocks that jump to each other are still an endless loop.
// CHECK-LABEL: func.func @bypass_in_a_circle
// CHECK-NEXT:    cf.cond_br %c
// CHECK:         cf.br
func.func @bypass_in_a_circle(%c: i1) {
  cf.cond_br %c, ^first, ^end
^first:
  cf.br ^second
^second:
  cf.br ^first
^end:
  func.return
}

// CHECK-LABEL: func.func @fold_known_condition
// CHECK-NEXT:    func.return %y
func.func @fold_known_condition(%x: i32, %y: i32) -> i32 {
  %false = arith.constant false
  cf.cond_br %false, ^end(%x : i32), ^end(%y : i32)
^end(%z: i32):
  func.return %z : i32
}

// CHECK-LABEL: func.func @fold_equal_edges
// CHECK-NEXT:    func.return %x
func.func @fold_equal_edges(%c: i1, %x: i32) -> i32 {
  cf.cond_br %c, ^end(%x : i32), ^end(%x : i32)
^end(%z: i32):
  func.return %z : i32
}

// CHECK-LABEL: func.func @turn_trap_into_check
// CHECK-NEXT:    rt.check %c
// CHECK-NEXT:    func.return
func.func @turn_trap_into_check(%c: i1) {
  cf.cond_br %c, ^end, ^trap
^trap:
  rt.unreachable
^end:
  func.return
}
