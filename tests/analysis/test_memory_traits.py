"""An op that silad has never seen is respected by every client of the traits that it carries."""

import pytest
from xdsl.context import Context
from xdsl.dialects import arith, builtin, cf, func, memref, scf
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def, traits_def
from xdsl.parser import Parser
from xdsl.traits import MemoryWriteEffect, NoMemoryEffect

from ad_dialect.traits import IsView, Reads, Writes, is_view
from silad.passes.analysis.accesses import may_overlap
from silad.passes.analysis.aliasing import Aliases
from silad.passes.analysis.buffer_flow import BufferFlow
from silad.passes.analysis.effects import effects_of
from silad.passes.analysis.layouts import may_repeat_cells
from silad.passes.analysis.memory_areas import BUFFER, MemoryArea
from silad.passes.analysis.module_aliasing import ModuleAliases
from silad.passes.analysis.views import underlying
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.autodiff.engine.interfaces import Rules, attach
from silad.passes.autodiff.engine.simple_rules import View
from silad.passes.memory.lifetimes import CheckLifetimesPass


class UnaryOp(IRDLOperation):
    source = operand_def()
    result = result_def()
    traits = traits_def(NoMemoryEffect())


@irdl_op_definition
class ByTraitOp(UnaryOp):
    name = "new.by_trait"
    traits = traits_def(IsView())


@irdl_op_definition
class ByRuleOp(UnaryOp):
    name = "new.by_rule"


@irdl_op_definition
class UnknownOp(UnaryOp):
    name = "new.unknown"


@irdl_op_definition
class MoveOp(IRDLOperation):
    name = "new.move"
    source = operand_def()
    target = operand_def()
    traits = traits_def(Reads(0), Writes(1))


@irdl_op_definition
class VagueOp(IRDLOperation):
    name = "new.vague"
    source = operand_def()
    target = operand_def()
    traits = traits_def(Reads(0), MemoryWriteEffect())


attach(View(), ByRuleOp)
views = pytest.mark.parametrize("view", ["new.by_trait", "new.by_rule"])


def parse(body, helpers=""):
    """The module, and the values of `@f` by name. `%a` and `%b` are new, `%p` and `%q` given."""
    context = Context()
    for dialect in (builtin.Builtin, arith.Arith, cf.Cf, func.Func, memref.MemRef, scf.Scf):
        context.load_dialect(dialect)
    for op in (ByTraitOp, ByRuleOp, UnknownOp, MoveOp, VagueOp):
        context.load_op(op)
    text = f"""!m = memref<4xf64>
    func.func @f(%p: !m, %q: !m, %x: f64, %i: index, %c: i1) {{
      %a = memref.alloc() : !m
      %b = memref.alloc() : !m
      {body}
      func.return
    }}
    {helpers}"""
    module = Parser(context, text).parse_module()
    function = module.body.block.first_op
    values = [value for op in function.walk() for value in op.results]
    values += (value for block in function.body.blocks for value in block.args)
    return module, {value.name_hint: value for value in values}


def may_meet(module, first, second):
    """The one answer that the simplifier, the vectorizer and the expansions must all get."""
    (answer,) = {
        Aliases().may_be_same(first, second),
        may_overlap((first,), (second,)),
        ModuleAliases(module, from_outside=True).may_be_same(first, second),
    }
    return answer


def is_written(module, buffer):
    flow = BufferFlow(module)
    return flow.any_is_written(flow.with_callees(buffer))


def overwrites(op, buffer):
    cells = MemoryArea(BUFFER, buffer)
    return any(Aliases().overlap(area, cells) for area in effects_of(op, {}).writes)


def test_the_trait_is_on_xdsls_views_and_on_no_sibling_of_a_view():
    assert memref.SubviewOp.has_trait(IsView)
    assert ByRuleOp.has_trait(IsView)
    _, values = parse('%v = "new.unknown"(%a) : (!m) -> !m')
    assert not is_view(values["v"].owner)


@views
def test_a_view_meets_its_source_and_nothing_else(view):
    module, values = parse(f'%v = "{view}"(%a) : (!m) -> !m')
    assert underlying(values["v"]) is values["a"]
    assert may_meet(module, values["v"], values["a"])
    assert not may_meet(module, values["v"], values["b"])
    assert not may_meet(module, values["v"], values["p"])


@views
def test_the_engine_puts_a_view_in_the_class_of_its_source(view):
    module, values = parse(f'%v = "{view}"(%a) : (!m) -> !m')
    rules = Rules()
    facts = Facts(rules, module.body.block.first_op.body)
    assert isinstance(rules.of(values["v"].owner), View)
    assert facts.memory(values["v"]).local_allocation is values["a"].owner


@views
def test_only_a_write_through_a_view_writes_its_source(view):
    module, values = parse(f"""
      %v = "{view}"(%p) : (!m) -> !m
      %w = "{view}"(%q) : (!m) -> !m
      %y = memref.load %v[%i] : !m
      memref.store %y, %w[%i] : !m""")
    assert not is_written(module, values["p"])
    assert is_written(module, values["q"])


@views
def test_a_use_of_a_view_after_its_source_is_freed_is_checked(view):
    module, values = parse(f"""
      %v = "{view}"(%a) : (!m) -> !m
      memref.dealloc %a : !m
      %y = memref.load %v[%i] : !m""")
    CheckLifetimesPass().apply(Context(), module)
    assert values["y"].owner.prev_op.name == "rt.check"


@views
def test_a_view_may_repeat_cells_if_its_layout_allows(view):
    _, values = parse(f"""
      %plain = "{view}"(%a) : (!m) -> !m
      %same = "{view}"(%a) : (!m) -> memref<4xf64, strided<[0]>>""")
    assert not may_repeat_cells(values["plain"].owner)
    assert may_repeat_cells(values["same"].owner)


@views
def test_a_buffer_that_is_viewed_as_another_type_may_be_written_through_that(view):
    module, values = parse(f"""
      %handle = "{view}"(%a) : (!m) -> i64
      "new.move"(%b, %handle) : (!m, i64) -> ()""")
    assert is_written(module, values["a"])
    assert overwrites(values["handle"].owner.next_op, values["a"])


def test_the_result_of_an_unknown_op_may_be_any_buffer():
    module, values = parse('%v = "new.unknown"(%a) : (!m) -> !m')
    assert all(may_meet(module, values["v"], values[name]) for name in "abp")


def test_an_op_touches_only_the_operands_that_its_traits_name():
    module, values = parse('"new.move"(%a, %p) : (!m, !m) -> ()')
    move = values["b"].owner.next_op
    assert [name for name in "abp" if overwrites(move, values[name])] == ["p"]
    assert [name for name in "abp" if is_written(module, values[name])] == ["p"]


def test_a_write_that_names_no_operand_may_reach_any():
    module, values = parse('"new.vague"(%a, %p) : (!m, !m) -> ()')
    vague = values["b"].owner.next_op
    assert [name for name in "abp" if overwrites(vague, values[name])] == ["a", "p"]
    assert [name for name in "abp" if is_written(module, values[name])] == ["a", "p"]


def test_a_buffer_is_followed_through_branches_and_loops():
    module, values = parse("""
      cf.cond_br %c, ^join(%a : !m), ^join(%p : !m)
    ^join(%either: !m):
      %last = scf.for %k = %i to %i step %i iter_args(%carried = %either) -> (!m) {
        scf.yield %carried : !m
      }""")
    assert Aliases().origins(values["last"]) == {values["a"], values["p"]}
    assert [name for name in "abpq" if may_meet(module, values["last"], values[name])] == [*"apq"]


def test_one_call_may_return_the_same_new_buffer_twice():
    twice = """func.func private @twice() -> (!m, !m) {
      %new = memref.alloc() : !m
      func.return %new, %new : !m, !m
    }"""
    module, values = parse("%v, %w = func.call @twice() : () -> (!m, !m)", twice)
    assert may_meet(module, values["v"], values["w"])
    assert not ModuleAliases(module).may_be_same(values["v"], values["a"])
