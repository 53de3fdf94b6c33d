"""The notation in which the routines of a blocked product are written."""

from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, contextmanager

from xdsl.dialects import arith, func, memref, scf, vector
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, StridedLayoutAttr, UnitAttr, VectorType
from xdsl.ir import Attribute, Block, Region, SSAValue

from ad_dialect.emit import Emitter, Expr, Value, ssa
from ad_dialect.lanes import BRIEF, TUNED
from silad.mlir_dialects.facts.shaped import element_of
from silad.passes.routines.library import Library, Routine, Site, Values

Index = Value | int


def run_type(element: Attribute) -> MemRefType:
    """Adjacent cells, from anywhere in a buffer."""
    return MemRefType(element, [DYNAMIC_INDEX], StridedLayoutAttr([1], None))


def least(x: Expr, y: Index) -> Expr:
    return x.apply(arith.MinSIOp, y)


def greatest(x: Expr, y: Index) -> Expr:
    return x.apply(arith.MaxSIOp, y)


def pieces(count: Expr, size: Index) -> Expr:
    """How many pieces of this size hold `count`."""
    return (count + size - 1) / size


def _mark(loop: scf.ForOp, is_brief: bool) -> None:
    """LLVM would take a second to unroll and vectorize these loops, and gain nothing."""
    loop.attributes[TUNED] = UnitAttr()
    if is_brief:
        loop.attributes[BRIEF] = UnitAttr()


class Writer(Emitter):
    """Moves into the body of a `with` statement, and every expression moves with it."""

    def __init__(self, site: Site):
        super().__init__(site.emit.block, None, site.emit.location)
        self._library = site.library
        self._entry = site.emit.block
        self._constants: dict[tuple[int | float, Attribute], SSAValue] = {}

    def constant(self, number: int | float, type: Attribute) -> SSAValue:
        if (number, type) not in self._constants:
            self._constants[number, type] = self.at_start(self._entry).constant(number, type)
        return self._constants[number, type]

    def number(self, index: Index) -> Expr:
        return self(self.index(index) if isinstance(index, int) else index)

    def call(self, routine: Routine, *arguments: Index) -> list[Expr]:
        values = (self.number(argument).value for argument in arguments)
        return [self(result) for result in Site(self._library, self).call(routine, *values)]

    @contextmanager
    def _inside(self, block: Block) -> Generator[None]:
        outer, self.block = self.block, block
        yield
        if not isinstance(block.last_op, scf.YieldOp):
            self.insert(scf.YieldOp())
        self.block = outer

    @contextmanager
    def count(
        self, start: Index, stop: Index, step: Index = 1, is_brief: bool = True
    ) -> Generator[Expr]:
        first, last, stride = (self.number(bound).value for bound in (start, stop, step))
        loop = self.insert(scf.ForOp(first, last, stride, [], Block(arg_types=[first.type])))
        _mark(loop, is_brief)
        with self._inside(loop.body.block):
            yield self(loop.body.block.args[0])

    def fold(
        self,
        start: Index,
        stop: Index,
        initial: Sequence[Value],
        step: Callable[[Expr, list[Expr]], Sequence[Value]],
    ) -> list[Expr]:
        """A loop that carries values."""

        def body(inner: Emitter, counter: SSAValue, carried: Sequence[SSAValue]) -> Sequence[Value]:
            outer, self.block = self.block, inner.block
            following = step(self(counter), [self(value) for value in carried])
            self.block = outer
            return following

        loop = self.loop(self.number(start), self.number(stop), body, initial)
        _mark(loop, is_brief=True)
        return [self(result) for result in loop.results]

    def either(
        self, condition: Value
    ) -> tuple[AbstractContextManager[None], AbstractContextManager[None]]:
        """The two sides of a branch. Each must be entered."""
        sides = Block(), Block()
        self.insert(scf.IfOp(ssa(condition), [], Region(sides[0]), Region(sides[1])))
        return self._inside(sides[0]), self._inside(sides[1])

    def when(self, condition: Value) -> AbstractContextManager[None]:
        then = Block()
        self.insert(scf.IfOp(ssa(condition), [], Region(then)))
        return self._inside(then)

    def allocate(self, element: Attribute, count: Index, alignment: int | None = None) -> "Run":
        sizes = [self.number(count).value]
        allocation = memref.AllocOp.get(element, alignment, [DYNAMIC_INDEX], sizes)
        return Run(self, self.value(memref.CastOp.get(self.value(allocation), run_type(element))))

    def scratch(self, element: Attribute, count: int) -> "Run":
        """A few cells that last until the routine returns."""
        allocation = memref.AllocaOp.get(element, 64, [count])
        return Run(self, self.value(memref.CastOp.get(self.value(allocation), run_type(element))))


class Run(Expr):
    """A buffer of `run_type`."""

    def __init__(self, w: Writer, value: Value):
        super().__init__(w, ssa(value))
        self._w = w

    @property
    def element(self) -> Attribute:
        return element_of(self.type)

    def size(self) -> Expr:
        return self._w(memref.DimOp(self.value, self._w.index(0)))

    def part(self, start: Index, size: Index | None = None) -> "Run":
        """Without a size, up to the end."""
        size = self.size() - start if size is None else size
        offset, count = (self._w.number(index).value for index in (start, size))
        view = memref.SubviewOp.get(self.value, [offset], [count], [1], run_type(self.element))
        return Run(self._w, self._w.value(view))

    def __getitem__(self, index: Index) -> Expr:
        return self._w(memref.LoadOp.get(self.value, [self._w.number(index).value]))

    def __setitem__(self, index: Index, cells: Value) -> None:
        """Stores a number, or the lanes of a vector."""
        indices = [self._w.number(index).value]
        if isinstance(cells.type, VectorType):
            self._w.insert(vector.StoreOp(ssa(cells), self.value, indices))
        else:
            self._w.insert(memref.StoreOp.get(ssa(cells), self.value, indices))

    def lanes(self, index: Index, count: int) -> Expr:
        type = VectorType(self.element, [count])
        return self._w(vector.LoadOp(self.value, [self._w.number(index).value], type))

    def free(self) -> None:
        self._w.insert(memref.DeallocOp.get(self.value))


class BufferRoutine(Routine):
    """One that is made after differentiation, so that it has no derivatives."""

    write: Callable[..., Sequence[Value] | None]
    """A method that gets a `Writer`, each buffer as a `Run`, and each number as an `Expr`."""

    def body(self, site: Site, arguments: Values) -> Values:
        w = Writer(site)
        given = (Run(w, x) if isinstance(x.type, MemRefType) else w(x) for x in arguments)
        return [ssa(result) for result in self.write(w, *given) or ()]

    def register(self, library: Library, function: func.FuncOp) -> None:
        function.attributes["no_inline"] = UnitAttr()
