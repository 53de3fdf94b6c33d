"""One module that has been read, from which functions are compiled."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.utils.exceptions import DiagnosticException

from ad_dialect.diagnostics import compile_error, positions
from ad_dialect.errors import NotDifferentiableError, SiladError
from ad_dialect.requests import SPECULATIVE
from silad import progress
from silad.driver.attempts import attempts, has_choice
from silad.driver.compiled import ENTRY, PULLBACK_ENTRY, Compiled, Contents
from silad.driver.context import has_only_built_ins, new_context
from silad.driver.pipeline import merging_if_possible, run_pipeline
from silad.entries.core import Core, Wrapper, make_entry
from silad.frontends.front_end import FrontEnd
from silad.frontends.sources import Source
from silad.frontends.table import front_end_named
from silad.lowering.abi.shapes import Signature
from silad.lowering.llvm.emit.options import Options
from silad.lowering.native.jit.program import Entry
from silad.passes.analysis.call_graph import CallGraph, symbol_of
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.outside import acts_outside, draws
from silad.plans.settings import Settings
from silad.plans.steps import (
    Batch,
    Conversion,
    Gradient,
    Jacobian,
    Pullback,
    Pushforward,
    Step,
    Sweeps,
    Target,
)


def print_module(module: Operation, *, exact: bool = False) -> str:
    """`exact` text keeps locations, and needs no operation to have a custom syntax."""
    from silad.mlir_dialects.text.printer import print_mlir

    return print_mlir(module, exact=exact)


def _is_defined(op: Operation) -> bool:
    return op.name in ("func.func", "sil.func") and not getattr(op, "is_declaration", True)


def _called_from_outside(core: Core) -> Core:
    """The function itself may call itself, or have a derivative registered, so it is no entry."""
    wrapper = Wrapper(core, "call")
    call = func.CallOp(core.symbol, wrapper.inner_parameters(), core.result_types)
    results = wrapper.emit.insert(call).results
    return replace(wrapper.finish(core.signature.results, results), written=core.written)


def _derive(core: Core, step: Step, later: Sequence[Step], for_python: bool) -> Sequence[Core]:
    from silad.entries import conversion, forward, reverse, sweeps

    match step:
        case Gradient():
            return [reverse.gradient(core, step, into_arguments=for_python and not later)]
        case Pushforward():
            return [forward.pushforward(core, step)]
        case Pullback():
            return [reverse.pullback(core, step)]
        case Sweeps():
            return sweeps.sweeps(core, step)
        case Conversion():
            return [conversion.conversion(core, step)]
        case Jacobian():
            from silad.entries.jacobian import jacobian

            return [jacobian(core, step)]
        case Batch():
            from silad.entries.batch import batch

            is_differentiated = not all(isinstance(each, Batch) for each in later)
            return [batch(core, step, is_differentiated=is_differentiated)]


def _effects(module: ModuleOp) -> tuple[bool, str | None]:
    """Whether there are any, and the position of one that draws."""
    graph = CallGraph(module)
    live = (
        op for function in graph.live_functions().post_order for op in nested_ops(function.regions)
    )
    effects = [op for op in live if acts_outside(op, graph.functions)]
    drawing = (next(iter(positions(op)), "") for op in effects if draws(op, graph.functions))
    return bool(effects), next(drawing, None)


@dataclass(frozen=True)
class Built:
    """A target in a module of its own. Passes may have replaced the functions of the `Core`s."""

    module: ModuleOp
    entries: Mapping[str, Core]
    original: Core

    inner: Core
    """What the last step was applied to."""

    speculative: bool

    pipeline: str
    """The passes that it went through since it was core IR, for `xdsl-opt -p`."""

    def for_python(self) -> dict[str, Entry]:
        position = next(iter(positions(self.original.function)), "")
        return {
            name: Entry(core.signature, core.written, position)
            for name, core in self.entries.items()
        }


class Unit:
    def __init__(
        self, front_end: FrontEnd, module: ModuleOp, context: Context, settings: Settings
    ) -> None:
        self.front_end = front_end
        self.module = module
        self.context = context
        self.settings = settings
        self.functions = {symbol_of(op) or "": op for op in module.ops if _is_defined(op)}
        self._spare_core: dict[str, Core] = {}
        """The function whose signature was last asked for, kept for the compilation to come."""

    @staticmethod
    def read(source: Source, settings: Settings) -> "Unit":
        front_end = front_end_named(source.language)
        context = new_context()
        return Unit(front_end, front_end.read(context, source), context, settings)

    def contents(self) -> Contents:
        return Contents(tuple(self.functions), has_only_built_ins(self.context))

    def exact_text(self) -> str:
        return print_module(self.module, exact=True)

    @contextmanager
    def reporting(self, target: Target) -> Generator[None]:
        """Whatever stops the compiler is reported at the function that it was compiling."""
        where = self.functions.get(target.symbol)
        try:
            yield
        except (SiladError, MemoryError, OSError):
            raise
        except RecursionError:
            raise compile_error(where, f"'{target.name}' nests too deeply to compile") from None
        except (DiagnosticException, NotImplementedError) as error:
            raise compile_error(where, f"cannot compile '{target.name}': {error}") from error
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
            message = f"internal error while compiling '{target.name}': {reason}"
            raise compile_error(where, message) from error

    def _to_core(self, target: Target) -> Core:
        progress.reach(progress.Stage.LOWER)
        if core := self._spare_core.pop(target.symbol, None):
            return core
        return self.front_end.to_core(self.context, self.module, target, self.settings)

    def build(self, target: Target, until: str = "optimized", *, for_python: bool = True) -> Built:
        """
        Takes a target to the stage `until`. Code `for_python` may rely on its caller to supply the
        arrays of a gradient, and to run guarded code after a NaN.
        """
        with self.reporting(target):
            *others, last = self._attempts(target)
            for attempt in others:
                with suppress(NotDifferentiableError):
                    if until in ("core", "simplified"):
                        self._build_merged(attempt, "differentiated", for_python)
                    return self._build_merged(attempt, until, for_python)
            return self._build_merged(last, until, for_python)

    def _attempts(self, target: Target) -> list[Target]:
        if not has_choice(target):
            return [target]
        core = self._to_core(target)
        found = attempts(target, core.module)
        # The width of a sweep is nothing to the front end.
        if not any(isinstance(step, Jacobian) and step.runs_once for step in found[0].steps):
            self._spare_core = {target.symbol: core}
        return found

    def _build_merged(self, target: Target, until: str, for_python: bool) -> Built:
        return merging_if_possible(lambda merge: self._build(target, until, for_python, merge))

    def build_for_reading(self, target: Target, until: str, *, for_python: bool = False) -> Built:
        """Merges no functions, so that each op stands for one line of the input."""
        with self.reporting(target):
            return self._build(target, until, for_python, merge=False)

    def _build(self, target: Target, until: str, for_python: bool, merge: bool) -> Built:
        original = inner = self._to_core(target)
        cores = [original if target.steps else _called_from_outside(original)]
        for count, step in enumerate(target.steps, 1):
            inner = cores[0]
            cores = _derive(inner, step, target.steps[count:], for_python)
        entries = dict[str, Core](zip((ENTRY, PULLBACK_ENTRY), cores))
        for symbol, core in entries.items():
            make_entry(core, symbol)
        module, may_run_twice = original.module, for_python and target.may_run_twice
        pipeline = run_pipeline(
            self.context,
            module,
            self.settings,
            until=until,
            may_run_twice=may_run_twice,
            merge=merge,
        )
        speculative = may_run_twice and SPECULATIVE in module.attributes
        return Built(module, entries, original, inner, speculative, pipeline)

    def signature(self, target: Target) -> Signature:
        if target.steps:
            return self.build_for_reading(target, "core").entries[ENTRY].signature
        with self.reporting(target):
            core = self._to_core(target)
        # Whoever asks for a signature is about to compile.
        if core.serves_any_steps:
            self._spare_core = {target.symbol: core}
        return core.signature

    def clock_in_result(self, target: Target) -> str | None:
        """The position of a reading of a clock on which the function's result may depend."""
        from silad.passes.analysis.timing import deciding_clock

        built = self.build_for_reading(target, "differentiated")
        with self.reporting(target):
            reading = deciding_clock(built.module, ENTRY)
        return reading and next(iter(positions(reading)), "")

    @property
    def backend_options(self) -> Options:
        return Options(fastmath=self.settings.fastmath, check_leaks=self.settings.check_leaks)

    def prepare(self, target: Target) -> Callable[[], Compiled]:
        """The result runs LLVM. It reads no shared IR, so other threads may compile meanwhile."""
        from silad.lowering.native.compile import prepare_program

        built = self.build(target)
        original, inner, speculative = built.original, built.inner.signature, built.speculative
        has_effects, draw = _effects(built.module)
        with self.reporting(target):
            generate = prepare_program(built.module, built.for_python(), self.backend_options)

        def finish() -> Compiled:
            with self.reporting(target):
                program = generate()
            return Compiled(
                program, original.signature, inner, original.written, speculative, has_effects, draw
            )

        return finish
