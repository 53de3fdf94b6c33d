"""Tiles the loops of a stage that walks along the rows of one buffer and down another's columns."""

from dataclasses import replace
from math import prod

from xdsl.ir import SSAValue

from silad.mlir_dialects.facts.shaped import shape_of
from silad.passes.analysis.reductions import follow
from silad.passes.tensors.stages import Access, Stage
from silad.passes.tensors.subscripts import Subscript, counter_of, row_major, steps_with_each

_SIDES = (16, 32, *range(17, 65), *range(15, 7, -1))
"""Of a tile, the best first. One has to divide the loop."""
_LEAST_STRIDE = 16
_MOST_LINES = 128
"""Of the cache, which a walk down a column may touch before it returns to the first."""


def _loop_along_rows(stage: Stage) -> int | None:
    """Of a buffer through which the innermost loop takes long steps."""
    last = len(stage.extents) - 1
    for array, at in stage.accesses:
        slopes = dict(row_major(at, shape_of(array.type)).terms)
        if abs(slopes.get(last, 0)) >= _LEAST_STRIDE:
            for loop, slope in slopes.items():
                if abs(slope) == 1 and prod(stage.extents[loop + 1 :]) > _MOST_LINES:
                    return loop
    return None


def _may_reorder(stage: Stage, fastmath: bool) -> bool:
    olds = stage.op.body.block.args[len(stage.op.inputs) :]
    end = stage.op.body.block.last_op
    for number, (output, old) in enumerate(zip(stage.outputs, olds)):
        if not steps_with_each(output.at, len(stage.extents)):
            chain = follow(old)
            if chain is None or (chain.end.operation, chain.end.index) != (end, number):
                return False
            if not chain.may_reorder(fastmath):
                return False
    return True


def tiled(stage: Stage, fastmath: bool) -> Stage:
    """The same stage, if it needs no tiles or cannot have them."""
    if (across := _loop_along_rows(stage)) is None or not _may_reorder(stage, fastmath):
        return stage
    loops = len(stage.extents)
    extents, point = list(stage.extents), [counter_of(loop) for loop in range(loops)]
    for loop in (across, loops - 1):
        side = next((side for side in _SIDES if extents[loop] % side == 0), None)
        if side is None:
            return stage
        extents[loop] //= side
        outer = ((loop, side),) if extents[loop] > 1 else ()
        point[loop] = Subscript(0, (*outer, (len(extents), 1)))
        extents.append(side)

    def moved(access: Access) -> Access:
        return Access(access.array, tuple(each.at(point) for each in access.at))

    inputs: dict[SSAValue, Access] = {x: moved(access) for x, access in stage.inputs.items()}
    return replace(
        stage,
        extents=tuple(extents),
        point=tuple(each.at(point) for each in stage.point),
        inputs=inputs,
        outputs=list(map(moved, stage.outputs)),
    )
