"""A function that takes a tangent from its own type to the form of its value, or back."""

from xdsl.ir import SSAValue

from ad_dialect.tape import FreeTapeOp, TapeOp
from silad.entries.core import Core, Wrapper
from silad.lowering.abi.leaves import leaf_type
from silad.lowering.abi.shapes import REF, Field, leaves
from silad.lowering.abi.tangent_forms import Crossing, StoredTangent
from silad.lowering.abi.tangents import Values
from silad.plans.steps import Conversion


def conversion(core: Core, step: Conversion) -> Core:
    own = core.result_form() if step.argnum is None else core.parameter_form(step.argnum)
    stored = StoredTangent(own.shape)
    source, target = (own, stored) if step.to_stored else (stored, own)
    assert source.tangent is not None
    assert target.tangent is not None

    wrapper, types = Wrapper(core, "convert"), [leaf_type(leaf) for leaf in leaves(own.shape)]
    emit = wrapper.emit
    value = wrapper.parameter(Field("value", own.shape), types)
    tangent = wrapper.parameter(Field("tangent", source.tangent), source.types(types))
    at = Crossing(emit, Values(core.module), tape := emit.value(TapeOp()), is_reverse=False)
    numbers = [leaf for leaf in target.varying if leaves(own.shape)[leaf] != REF]
    zeros: dict[int, SSAValue] = {leaf: emit.constant(0, types[leaf]) for leaf in numbers}
    converted = target.read(at, value, {**zeros, **source.add(at, value, tangent)})
    emit.insert(FreeTapeOp(tape))
    return wrapper.finish([target.tangent], converted)
