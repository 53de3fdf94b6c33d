"""
The transpose of a linear function is its pullback, taken anywhere: here at zero. That serves
`linear_function`, and gives a JVP to a function with only a registered VJP, or the reverse.
"""

from dataclasses import replace

from xdsl.ir import SSAValue

from sil_dialect.ops.literals import FunctionRefOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.self_order import misplaces_gradients, moves_self
from sil_dialect.types.functions import FunctionType, Slot
from silad.passes.sil.cursor import erase
from silad.passes.sil.differentiation.builder import FunctionFrame, SILBuilder, function_type
from silad.passes.sil.differentiation.linear_maps import LinearMap
from silad.passes.sil.differentiation.linearity import Linearity
from silad.passes.sil.differentiation.references import References
from silad.passes.sil.differentiation.session import Demand, TransformState
from silad.passes.sil.differentiation.steps import (
    PARTS,
    Apply,
    Config,
    MapSignature,
    Part,
    Port,
    TangentPlace,
)
from silad.passes.sil.differentiation.thunks import (
    SILDerivative,
    Thunks,
    linear_map_function_type,
    linear_map_of,
)


def _all_of(type: FunctionType) -> Config:
    return Config(tuple(range(len(type.parameters))), tuple(range(len(type.semantic_results))))


def _transposed(
    session: TransformState,
    b: SILBuilder,
    function: SSAValue,
    config: Config,
    target: FunctionType,
    layout: MapSignature,
    request: Demand,
) -> SSAValue:
    """
    An owned closure of the type `target`. It takes the parameters of `function` that are not in
    `config`, then the ports of `layout`, which are those of `function`.
    """
    types, scope = session.types, b.anchor.parent_op()
    assert isinstance(scope, FuncOp)
    references = References(session, scope)
    Linearity(session, request).require(scope, function, config, b.anchor)
    original = types.instantiate(function_type(function))
    vjp = references.exact(b, function, config, "vjp", request)
    captured = Slot(function_type(vjp), "guaranteed" if function_type(vjp).is_thick else "")
    type = linear_map_function_type(types, target, captured, scope)
    name = f"AD__{scope.sym_name.data}__transpose"
    transpose = session.create(name, type, "private", ["ossa"], b.anchor.location)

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
    outputs.append(inner.allocate(linear_map_of(types, function_type(vjp))))
    inner.invoke(linear.captured, inputs, outputs)
    pullback = inner.load(outputs[-1], "take")
    linear.apply(Apply(ports), pullback, config.layout(original, "vjp"))
    for value in (pullback, *outputs[:-1]):
        inner.destroy(value)
    inner.deallocate(outputs)
    linear.finish()
    return b.convert(b.closure(transpose, [vjp]), replace(target, noescape=False))


def transpose_of(
    session: TransformState,
    b: SILBuilder,
    function: SSAValue,
    parameters: tuple[int, ...],
    target: FunctionType,
    request: Demand,
) -> SSAValue:
    config = Config(parameters, (0,))
    if not target.is_thick or target.noescape:
        raise request.error(b.anchor, "only the transpose of an escaping closure can be derived")
    layout = config.layout(function_type(function), "vjp")
    return _transposed(session, b, function, config, target, layout, request)


def _as_written(session: TransformState, derivative: FuncOp) -> FuncOp | None:
    """The registered derivative of a method, if `derivative` is the thunk that moves its `self`."""
    ops = list(derivative.body.walk())
    if "thunk" not in derivative.flags or not any(map(moves_self, ops)):
        return None
    return session.functions[next(filter(None, map(called_symbol, ops)))]


def _with_self_first(layout: MapSignature, method: FunctionType, part: Part) -> MapSignature:
    """The order in which a linear map that is written in Swift has the method's parameters."""
    receiver = Port(False, len(method.parameters) - 1)
    ports = layout.inputs if part == "jvp" else layout.outputs
    moved = sorted(ports, key=lambda port: port != receiver)
    return (
        MapSignature(moved, layout.outputs) if part == "jvp" else MapSignature(layout.inputs, moved)
    )


def mend_pullback(
    session: TransformState, vjp: FuncOp, original: FunctionType, config: Config
) -> None:
    """Replaces the thunk that misplaces the gradients of a mutating method."""
    for op in [op for op in vjp.body.walk() if misplaces_gradients(op)]:
        session.will_change(vjp)
        written, result = op.operands[1], op.results[0]
        mended = Thunks(session, vjp).linear_map(
            SILBuilder(op, session.types),
            written,
            SILDerivative(written, config, original),
            config,
            "vjp",
            function_type(result),
        )
        result.replace_all_uses_with(mended)
        reference = op.operands[0].owner
        assert isinstance(reference, FunctionRefOp)
        erase(op)
        erase(reference)


def derive_from_other(
    session: TransformState,
    function: FuncOp,
    other: FuncOp,
    original: FunctionType,
    config: Config,
    part: Part,
    request: Demand,
) -> None:
    """Fills `function`, a JVP or VJP, by transposing the linear map of the other one."""
    types = session.types
    if function.function_type.error:
        raise request.error(
            function, "the linear map of a function that throws cannot be transposed"
        )
    frame = FunctionFrame(function, types)
    other_part = PARTS[1 - PARTS.index(part)]
    theirs, own = config.layout(original, other_part), config.layout(original, part)
    if written := _as_written(session, other):
        other, theirs = written, _with_self_first(theirs, original, other_part)
    b, signature = frame.entry, other.function_type.signature
    arguments = [out for out, slot in zip(frame.outputs, frame.type.results) if slot.is_indirect]
    for value, slot in zip(frame.inputs, other.function_type.parameters):
        if slot.is_consumed and slot.is_indirect:
            raise request.error(
                function, "the linear map of a function that consumes memory cannot be transposed"
            )
        arguments.append(b.copy(value) if slot.is_consumed else value)
    *results, linear_map = b.call(
        b.reference(other), arguments, signature.parameters if signature else ()
    )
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
    b.store(_transposed(session, b, kept, _all_of(type), target, layout, request), direct[-1])
    b.destroy(kept)
    frame.finish(b)
