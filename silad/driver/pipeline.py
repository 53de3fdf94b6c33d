"""The passes between core IR and the back end. Each is imported only if the IR needs it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import (
    ComplexType,
    MemRefType,
    ModuleOp,
    TensorType,
    UnitAttr,
    VectorType,
)
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from ad_dialect.errors import CompileError
from ad_dialect.requests import CHECKPOINT, ConfiguredOp, RequestOp
from silad.driver.registry import UNIVERSE
from silad.lowering.native.machine import host_features
from silad.plans.settings import Settings

_UNSTRUCTURED = frozenset(("ad", "arith", "builtin", "cf", "func", "math", "memref", "rt", "ub"))
_PLAIN_SCF = frozenset(("scf.condition", "scf.for", "scf.if", "scf.while", "scf.yield"))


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


def host_vector_bits() -> int:
    features = host_features().split(",")
    return 512 if "+avx512f" in features else 256 if "+avx" in features else 128


def _has_accesses(module: ModuleOp) -> bool:
    dialects = ("affine", "bufferization", "linalg", "memref", "tensor", "vector")
    return any(op.dialect_name() in dialects for op in module.walk())


def _has_loops(module: ModuleOp, kinds: tuple[type[Operation], ...] = (scf.ForOp,)) -> bool:
    return any(isinstance(op, kinds) for op in module.walk())


def _mark_outermost_loops(module: ModuleOp) -> None:
    """Those of the functions that are differentiated, and of what they call outside any loop."""
    functions = {op.sym_name.data: op for op in module.ops if isinstance(op, func.FuncOp)}
    requested = (op.function_name for op in module.walk() if isinstance(op, RequestOp))
    pending: list[Operation] = [functions.pop(name) for name in requested if name in functions]
    while pending:
        op = pending.pop()
        if isinstance(op, scf.ForOp):
            op.attributes[CHECKPOINT] = UnitAttr()
        elif isinstance(op, func.CallOp) and op.callee.string_value() in functions:
            pending.append(functions.pop(op.callee.string_value()))
        else:
            pending += (inner for r in op.regions for block in r.blocks for inner in block.ops)


@dataclass
class Pipeline:
    context: Context
    settings: Settings

    speculative: bool
    """Before the run, whether guards may be dropped; after it, whether they were."""

    _verified: set[Hashable] = field(default_factory=set[Hashable])

    def run(self, module: ModuleOp, until: str) -> None:
        stages: dict[str, Callable[[ModuleOp], None]] = {
            "core": lambda module: self._verify(module, "building the entry point"),
            "simplified": self._prepare,
            "differentiated": self._differentiate,
            "lowered": self._lower_structured,
            "optimized": self._vectorize,
        }
        for stage, work in stages.items():
            work(module)
            if stage == until:
                return

    def _apply(self, module: ModuleOp, name: str, **options: object) -> None:
        UNIVERSE.all_passes[name]()(**options).apply(self.context, module)
        self._verify(module, name)

    def _verify(self, module: ModuleOp, after: str) -> None:
        if not self.settings.verify:
            return
        from silad.mlir_dialects.verification import verify_input

        try:
            verify_input(module, self._verified)
        except CompileError as error:
            raise AssertionError(f"the IR is invalid after {after}: {error}") from error

    def _simplify(self, module: ModuleOp, final: bool = False) -> None:
        if self.settings.optimize:
            self._apply(module, "ad-simplify", final=final)

    def _prepare(self, module: ModuleOp) -> None:
        if self.settings.check_bounds and _has_accesses(module):
            for name in ("ad-zero-buffers", "ad-check-lifetimes", "ad-check-bounds"):
                self._apply(module, name)
        self._simplify(module)
        if self.settings.optimize and _has_loops(module):
            from silad.passes.loops.peel import peel_boundaries

            if peel_boundaries(module):
                self._simplify(module)

    def _differentiate(self, module: ModuleOp) -> None:
        if not any(isinstance(op, ConfiguredOp) for op in module.walk()):
            return
        from silad.passes.autodiff.strategy.drop_guards import drop_guards, may_speculate
        from silad.passes.differentiation import differentiate

        allowed = self.speculative and self.settings.optimize and may_speculate(module)
        if self.settings.checkpoint:
            _mark_outermost_loops(module)
        forward = False
        if allowed and not self.settings.checkpoint and _has_loops(module):
            from silad.passes.autodiff.strategy.prefer_forward_mode import prefer_forward_mode

            bits = self.settings.vector_bits or host_vector_bits()
            forward = prefer_forward_mode(module, self.settings.fastmath, bits)
        differentiate(module, simplify_between=self.settings.optimize)
        self.speculative = allowed and (drop_guards(module) or forward)
        self._verify(module, "differentiation")

    def _lower_structured(self, module: ModuleOp) -> None:
        if any(op.name == "memref.copy" for op in module.walk()):
            self._apply(module, "ad-order-copies")
        if _is_structured(module):
            self._apply(module, "ad-lower-structured")
        self._simplify(module, final=True)

    def _vectorize(self, module: ModuleOp) -> None:
        settings = self.settings
        if settings.optimize and _has_loops(module):
            fastmath = settings.fastmath
            self._apply(
                module,
                "ad-vectorize",
                fastmath=fastmath,
                vector_bits=settings.vector_bits or host_vector_bits(),
                threads=settings.threads,
            )
            self._apply(module, "ad-inline-math", fastmath=fastmath)
        if _has_loops(module, (scf.ForOp, scf.WhileOp)):
            from silad.passes.loops.outline_loops import outline_loops

            if outline_loops(module):
                self._verify(module, "outlining loops")
