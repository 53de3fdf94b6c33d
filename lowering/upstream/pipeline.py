"""The `ad-lower-to-upstream` pass."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter
from ad_dialect.lanes import SCALAR_ONLY, LanewiseOp
from ad_dialect.requests import RequestOp, WitnessOp
from silad.lowering.structured.retype import retype
from silad.lowering.upstream.storage import Storage
from silad.lowering.upstream.tapes import storage_type, tape_expansions
from silad.lowering.upstream.unused_tapes import remove_unused_tapes
from silad.passes.contractions import block_any_left
from silad.passes.expansions.table import Expansion, Replacement, expand_all
from silad.passes.expansions.tangents import TANGENTS
from silad.passes.expansions.vector import lane, tabulate


def _lanewise(op: LanewiseOp, emit: Emitter) -> Replacement:
    def element(position: tuple[int, ...]):
        scalar = SCALAR_ONLY[op.scalar_op.data].create(
            operands=[lane(emit, input, position) for input in op.inputs],
            result_types=[op.result.type.element_type],
            properties=dict(op.scalar_properties.data),
        )
        return emit(scalar)

    return [tabulate(emit, op.result.type, element)]


def _refuse(op: Operation, _: Emitter) -> Replacement:
    if isinstance(op, RequestOp):
        raise compile_error(op, f"'{op.name}' is still a request; run 'differentiation' first")
    raise compile_error(op, f"'{op.name}' has no equivalent in upstream dialects")


@dataclass(frozen=True)
class LowerToUpstreamPass(ModulePass):
    """
    Replaces the `ad` ops that differentiation leaves with `arith`, `memref`, `scf` and the dialects
    that the program used already. A tape becomes a `memref<2xmemref<?xi8>>`.
    """

    name = "ad-lower-to-upstream"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        block_any_left(ctx, op)
        remove_unused_tapes(op)
        for function in op.ops:
            if isinstance(function, func.FuncOp):
                retype(function, storage_type)
        storage = Storage(op)
        table = TANGENTS | tape_expansions(storage)
        table[LanewiseOp] = _lanewise
        table[WitnessOp] = lambda _op, _emit: ()

        def find(op: Operation) -> Expansion | None:
            if type(op) in table:
                return table[type(op)]
            return _refuse if op.name.startswith(("ad.", "rt.")) else None

        expand_all(op, find)
        storage.finish()
        for inner in op.walk():
            for name in [name for name in inner.attributes if name.startswith("ad.")]:
                del inner.attributes[name]
