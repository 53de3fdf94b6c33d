"""The passes between core IR and the back end. Each is imported only if the IR needs it."""

from collections.abc import Callable, Iterator

from xdsl.context import Context
from xdsl.dialects.builtin import ComplexType, MemRefType, ModuleOp, TensorType, VectorType
from xdsl.ir import Attribute
from xdsl.passes import ModulePass
from xdsl.utils.hints import isa

from ad_dialect.requests import ConfiguredOp
from silad.settings import Settings
from silad.universe import UNIVERSE

_UNSTRUCTURED = frozenset(("ad", "arith", "builtin", "cf", "func", "math", "memref", "rt", "ub"))
_PLAIN_SCF = frozenset(("scf.condition", "scf.for", "scf.if", "scf.while", "scf.yield"))


def _pass(name: str, **options: object) -> ModulePass:
    return UNIVERSE.all_passes[name]()(**options)


def _is_structured_type(type: Attribute) -> bool:
    if isa(type, MemRefType):
        type = type.element_type
    return isinstance(type, TensorType | VectorType | ComplexType)


def _is_structured(module: ModuleOp) -> bool:
    names: set[str] = set()
    types: dict[int, Attribute] = {}
    for op in module.walk():
        names.add(op.name)
        arguments = (a for region in op.regions for block in region.blocks for a in block.args)
        types.update((id(value.type), value.type) for value in (*op.results, *arguments))
    dialects = {name.partition(".")[0] for name in names - _PLAIN_SCF}
    return not dialects <= _UNSTRUCTURED or any(map(_is_structured_type, types.values()))


def _simplify(module: ModuleOp, settings: Settings) -> Iterator[ModulePass]:
    if settings.optimize:
        yield _pass("ad-simplify")


def _differentiate(module: ModuleOp, settings: Settings) -> Iterator[ModulePass]:
    if any(isinstance(op, ConfiguredOp) for op in module.walk()):
        yield _pass("differentiation")


def _optimize(module: ModuleOp, settings: Settings) -> Iterator[ModulePass]:
    if _is_structured(module):
        yield _pass("ad-lower-structured")
    if not settings.optimize:
        return
    yield _pass("ad-simplify")
    if any(op.name == "scf.for" for op in module.walk()):
        yield _pass("ad-vectorize", fastmath=settings.fastmath, vector_bits=settings.vector_bits)
        yield _pass("ad-inline-math", fastmath=settings.fastmath)


_STAGES: dict[str, Callable[[ModuleOp, Settings], Iterator[ModulePass]]] = {
    "simplified": _simplify,
    "differentiated": _differentiate,
    "optimized": _optimize,
}


def run_pipeline(
    context: Context, module: ModuleOp, settings: Settings, until: str = "optimized"
) -> None:
    if settings.verify:
        _verify(module, "building the entry point")
    if until == "core":
        return
    for stage, passes in _STAGES.items():
        for next_pass in passes(module, settings):
            next_pass.apply(context, module)
            if settings.verify:
                _verify(module, next_pass.name)
        if stage == until:
            return


def _verify(module: ModuleOp, after: str) -> None:
    from ad_dialect.errors import CompileError
    from silad.compiler.verification import verify_input

    try:
        verify_input(module)
    except CompileError as error:
        raise AssertionError(f"the IR is invalid after {after}: {error}") from error
