"""
The transpose of a linear function is its pullback, taken anywhere: here at zero. That serves
`linear_function`, and gives a JVP to a function with only a registered VJP, or the reverse.
"""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation, SSAValue

from ad_dialect.functions import LinearFunctionExtractOp, LinearFunctionOp
from sil_dialect.ops.lifetimes import BeginBorrowOp, EndBorrowOp
from sil_dialect.ops.literals import FunctionRefOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.self_order import moves_self
from sil_dialect.types.functions import FunctionType, Slot
from sil_dialect.types.values import pointee
from sil_dialect.typesystem.derivatives import differentiable_signature, why_no_transpose
from silad.passes.sil.differentiation.context.config import (
    Config,
    MapSignature,
    Part,
    Port,
    other_part,
)
from silad.passes.sil.differentiation.context.conventions import (
    linear_map_function_type,
    linear_map_of,
)
from silad.passes.sil.differentiation.context.origins import origin_of
from silad.passes.sil.differentiation.context.state import Demand, TransformState
from silad.passes.sil.differentiation.context.witnesses import derivative_type_in
from silad.passes.sil.differentiation.linear.linear_maps import LinearMap
from silad.passes.sil.differentiation.linear.stand_ins import prove_linear, take_from_stand_in
from silad.passes.sil.differentiation.linear.steps import Apply, TangentPlace
from silad.passes.sil.differentiation.patterns.requests import (
    DerivativeRequest,
    Goal,
    function_around,
)
from silad.passes.sil.editing.builder import (
    FunctionFrame,
    SILBuilder,
    function_type,
)


def _all_of(type: FunctionType) -> Config:
    return Config(tuple(range(len(type.parameters))), tuple(range(len(type.semantic_results))))


def require_transposable(
    state: TransformState,
    function: FunctionType,
    parameters: Sequence[int],
    where: Operation,
    demand: Demand,
) -> None:
    """Refuses a type whose transpose, in Swift's convention, cannot be the true one."""
    types, type = state.types, state.types.body_type(function)
    signature = differentiable_signature(types, function, parameters, range(len(type.results)))
    signature = signature or function_around(where).function_type.signature
    if reason := why_no_transpose(type):
        raise demand.error(where, reason)
    for slot in (*(type.parameters[index] for index in parameters), *type.results):
        if types.tangent_type(slot.type, signature) is not types.reduce(slot.type, signature):
            reason = f"'{slot.type.spelling}' is not its own TangentVector"
            raise demand.error(where, f"cannot transpose this function: {reason}")


def derived_transpose(
    state: TransformState, op: LinearFunctionOp, target: FunctionType, demand: Demand
) -> tuple[SSAValue, DerivativeRequest]:
    """For a bundle of a closure: an escaping closure, and the request that it leaves."""
    original = function_type(op.original)
    config = Config(op.parameter_indices.data, tuple(range(len(original.results))))
    stand_in = ""
    if stand_ins := prove_linear(state, op.original, config, op, demand):
        origin = origin_of(state, op.original).value
        if isinstance(origin.owner, FunctionRefOp):
            stand_in = stand_ins[origin.owner.callee.string_value()]
        else:
            take_from_stand_in(state, origin, op, stand_ins, demand)
    goal, b = Goal("vjp", config, demand.note, stand_in=stand_in), SILBuilder(op, state.types)
    layout = config.layout(original, "vjp")
    return _transposing_closure(state, b, op.original, goal, target, layout, demand)


def transpose_function(
    state: TransformState,
    original: FuncOp,
    parameters: Sequence[int],
    type: FunctionType,
    demand: Demand,
) -> FuncOp:
    """A transpose without a context. It makes a bundle, which is completed in its turn."""
    if known := state.thunks.get((original, parameters, type)):
        return known
    name = f"AD__{original.sym_name.data}__transpose_wrt_{'_'.join(map(str, parameters))}"
    function = state.create(name, type, "private", ["ossa"], demand.location)
    state.thunks[original, parameters, type] = function
    frame = FunctionFrame(function, state.types)
    b = frame.entry
    closure = b.bind(b.reference(original), (), type.signature.parameters if type.signature else ())
    bundle = b.value(LinearFunctionOp(closure, parameters))
    borrowed = b.value(BeginBorrowOp(bundle))
    part_type = LinearFunctionExtractOp.part_type(bundle.type, "transpose", function)
    transpose = b.value(LinearFunctionExtractOp(borrowed, "transpose", part_type))
    b.invoke(transpose, frame.inputs, frame.outputs)
    b.add(EndBorrowOp(borrowed))
    b.destroy(bundle)
    frame.finish(b)
    state.reach([function], demand.parent or demand)
    return function


def _transposing_closure(
    state: TransformState,
    b: SILBuilder,
    function: SSAValue,
    goal: Goal,
    target: FunctionType,
    layout: MapSignature,
    demand: Demand,
) -> tuple[SSAValue, DerivativeRequest]:
    """
    An owned closure of the type `target`. It takes the parameters of `function` that are not in
    the goal, then the ports of `layout`, which are those of `function`. It captures a VJP, whose
    request is the second result.
    """
    types, scope, config = state.types, function_around(b.anchor), goal.config
    original = types.instantiate(function_type(function))
    escaping = replace(function_type(function), noescape=False)
    vjp_type = derivative_type_in(b.anchor, escaping, "vjp", config, demand)
    request = b.add(DerivativeRequest(function, goal, vjp_type))
    captured = Slot(vjp_type, "guaranteed" if vjp_type.is_thick else "")
    type = linear_map_function_type(types, target, captured, scope)
    name = f"AD__{scope.sym_name.data}__transpose"
    transpose = state.create(name, type, "private", ["ossa"], b.anchor.location)

    others = len(original.parameters) - len(config.parameters)
    slots = (*type.parameters[others:-1], *type.results)
    ports = {
        port: TangentPlace.new(slot.type)
        for port, slot in zip((*layout.inputs, *layout.outputs), slots)
    }
    linear = LinearMap(transpose, types, "vjp", layout, ports, skipped=others)
    inner, constants = linear.b, iter(linear.frame.inputs)
    inputs = [
        linear.scratch(slot.type) if index in config.parameters else next(constants)
        for index, slot in enumerate(original.parameters)
    ]
    outputs = [inner.allocate(slot.type) for slot in original.results]
    outputs.append(inner.allocate(linear_map_of(types, vjp_type)))
    inner.invoke(linear.captured, inputs, outputs)
    pullback = inner.load(outputs[-1], "take")
    linear.apply(Apply(ports), pullback, config.layout(original, "vjp"))
    for value in (pullback, *outputs[:-1]):
        inner.destroy(value)
    inner.deallocate(outputs)
    linear.finish()
    closure = b.closure(transpose, request.results)
    return b.convert(closure, replace(target, noescape=False)), request


def _as_written(state: TransformState, derivative: FuncOp) -> FuncOp | None:
    """The registered derivative of a method, if `derivative` is the thunk that moves its `self`."""
    ops = list(derivative.body.walk())
    if "thunk" not in derivative.flags or not any(map(moves_self, ops)):
        return None
    return state.functions[next(filter(None, map(called_symbol, ops)))]


def _with_self_first(layout: MapSignature, method: FunctionType, part: Part) -> MapSignature:
    """The order in which a linear map that is written in Swift has the method's parameters."""
    receiver = Port(False, len(method.parameters) - 1)
    ports = layout.inputs if part == "jvp" else layout.outputs
    moved = sorted(ports, key=lambda port: port != receiver)
    if part == "jvp":
        return MapSignature(moved, layout.outputs)
    return MapSignature(layout.inputs, moved)


def derive_from_other(
    state: TransformState,
    function: FuncOp,
    other: FuncOp,
    original: FunctionType,
    config: Config,
    part: Part,
    demand: Demand,
) -> DerivativeRequest:
    """
    Fills `function`, a JVP or VJP, by transposing the linear map of the other one. Gives the
    request that this leaves in it.
    """
    types = state.types
    frame = FunctionFrame(function, types)
    theirs, own = config.layout(original, other_part(part)), config.layout(original, part)
    if written := _as_written(state, other):
        other, theirs = written, _with_self_first(theirs, original, other_part(part))
    b, signature = frame.entry, other.function_type.signature
    arguments = [out for out, slot in zip(frame.outputs, frame.type.results) if slot.is_indirect]
    arguments += b.block.args[len(arguments) : len(b.block.args) - len(frame.inputs)]
    copies: list[SSAValue] = []
    for value, slot in zip(frame.inputs, other.function_type.parameters):
        if slot.is_consumed and slot.is_indirect:
            copies.append(b.allocate(pointee(value)))
            b.copy_into(value, copies[-1])
            arguments.append(copies[-1])
        else:
            arguments.append(b.copy(value) if slot.is_consumed else value)
    callee, generics = b.reference(other), signature.parameters if signature else ()
    if frame.type.error:
        (*results, linear_map), thrown = b.try_call(callee, arguments, generics)
        thrown.deallocate(copies)
        frame.throw(thrown)
    else:
        *results, linear_map = b.call(callee, arguments, generics)
    b.deallocate(copies)
    direct = [out for out, slot in zip(frame.outputs, frame.type.results) if not slot.is_indirect]
    for value, output in zip(results, direct):
        b.store(value, output)

    # Ports of the original, as ports of the other linear map.
    type = types.instantiate(function_type(linear_map))
    renamed = {port: Port(False, index) for index, port in enumerate(theirs.inputs)}
    renamed |= {port: Port(True, index) for index, port in enumerate(theirs.outputs)}
    layout = MapSignature(*([renamed[port] for port in ports] for ports in own))
    kept = b.copy(linear_map)
    b.destroy(linear_map)
    target = linear_map_of(types, frame.type)
    goal = Goal("vjp", _all_of(type))
    if stand_ins := prove_linear(state, kept, goal.config, b.anchor, demand):
        assert isinstance(callee.owner, FunctionRefOp)
        callee.owner.callee = SymbolRefAttr(stand_ins[other.sym_name.data])
    transpose, request = _transposing_closure(state, b, kept, goal, target, layout, demand)
    b.store(transpose, direct[-1])
    b.destroy(kept)
    frame.finish(b)
    return request
