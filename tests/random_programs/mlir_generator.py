"""
Random programs in a small imperative language, as nested tuples. `mlir_writer` turns one into MLIR
and `mlir_oracle` interprets it.

Every function takes two numbers, two buffers of `n` numbers and a recursion depth.
"""

from dataclasses import dataclass, field, replace
from itertools import count

UNARY = ("sin", "cos", "tanh", "atan", "negate", "abs", "hypot", "bell", "guarded_log")
BINARY = ("add", "add", "subtract", "multiply", "multiply", "damp", "max", "min")
PAIR_READS = ("load", "transfer_read", "maskedload")
PARTS = ("head", "tail", "reversed")
DIALECTS = ("linalg", "tensor", "affine", "parallel")


@dataclass(frozen=True)
class Scope:
    numbers: tuple = ("x", "y")
    buffers: tuple = ("a", "b")
    views: tuple = ()
    counters: tuple = ()
    positions: tuple = ()
    """The counters that run over a whole buffer."""
    writes: bool = True
    depth: int = 0


@dataclass
class Generator:
    random: object
    names: object = field(default_factory=count)
    functions: list = field(default_factory=list)
    budget: int = 0
    may_recurse: bool = False

    def fresh(self, prefix):
        return f"{prefix}{next(self.names)}"

    def chance(self, probability):
        return self.random.random() > 1 - probability

    def pick(self, options):
        return self.random.choice(options)

    def index(self, scope, buffer):
        if scope.positions and buffer in scope.buffers and self.chance(0.7):
            return ("position", self.pick(scope.positions))
        counter = self.pick(scope.counters) if scope.counters else None
        return ("wrapped", counter, self.random.randint(0, 3))

    def narrow_index(self, counter):
        """The counter's lowest bit, or a product that wraps around to zero."""
        return ("narrow", self.pick(("cast", "product", "wide product")), counter)

    def expression(self, scope, size=2):
        if size == 0 or self.chance(0.15):
            if scope.buffers and self.chance(0.35):
                buffer = self.pick(scope.buffers + scope.views)
                return ("load", buffer, self.index(scope, buffer))
            if self.chance(0.15):
                return ("constant", self.random.randint(-6, 6) / 4)
            if scope.counters and self.chance(0.1):
                return ("count", self.pick(scope.counters))
            return ("variable", self.pick(scope.numbers))
        operand = lambda: self.expression(scope, size - 1)  # noqa: E731
        if self.chance(0.3):
            return (self.pick(UNARY), operand())
        if self.chance(0.1):
            return ("select", self.condition(scope), operand(), operand())
        return (self.pick(BINARY), operand(), operand())

    def bounded(self, scope):
        value = self.expression(scope)
        return (self.pick(("sin", "tanh")), value) if self.chance(0.4) else value

    def condition(self, scope):
        return self.expression(scope, 0), self.expression(scope, 1)

    def block(self, scope, most=3):
        statements = []
        scope = replace(scope, depth=scope.depth + 1)
        for _ in range(self.random.randint(1, most)):
            statement, scope = self.statement(scope)
            statements.append(statement)
        return statements

    def statement(self, scope):
        """Gives the statement, and the scope after it."""
        self.budget -= 1
        kinds = [self.assign, self.assign, self.declare] + [self.store] * scope.writes
        if self.budget > 0 and scope.depth < 4:
            kinds += [self.branch, self.loop, self.loop, self.total, self.repeat, self.switch]
            kinds += [self.allocate, self.alias, self.view, self.graph]
            kinds += [self.call, self.call, self.copy, self.fill] * scope.writes
            kinds += [self.fold] + [self.map] * scope.writes
            kinds += [self.slide, self.ring, self.shift] * scope.writes
        return self.pick(kinds)(scope)

    def assign(self, scope):
        return ("assign", self.pick(scope.numbers), self.bounded(scope)), scope

    def declare(self, scope):
        name = self.fresh("v")
        return ("assign", name, self.bounded(scope)), replace(scope, numbers=(*scope.numbers, name))

    def store(self, scope):
        buffer = self.pick(scope.buffers + scope.views)
        return ("store", buffer, self.index(scope, buffer), self.bounded(scope)), scope

    def branch(self, scope):
        otherwise = self.block(scope, 2) if self.chance(0.6) else []
        return ("if", self.condition(scope), self.block(scope, 2), otherwise), scope

    def switch(self, scope):
        cases = [self.block(scope, 1) for _ in range(3)]
        return ("switch", self.index(scope, None), cases), scope

    def _counted(self, scope, whole):
        name = self.fresh("i")
        inner = replace(scope, counters=(*scope.counters, name))
        if whole:
            return name, (0, "n", 1), replace(inner, positions=(*scope.positions, name))
        stop = self.pick((3, 4, 0, "n", *scope.counters))
        return name, (self.random.randint(0, 1), stop, self.random.randint(1, 2)), inner

    def loop(self, scope):
        name, bounds, inner = self._counted(scope, self.chance(0.5))
        return ("for", name, bounds, self.block(inner), self.chance(0.15)), scope

    def fill(self, scope, buffer=None):
        name, bounds, inner = self._counted(scope, True)
        store = (
            "store",
            buffer or self.pick(scope.buffers),
            ("position", name),
            self.bounded(inner),
        )
        return ("for", name, bounds, [store], False), scope

    def accumulate(self, scope, buffer):
        name, bounds, inner = self._counted(scope, True)
        cell = ("position", name)
        value = ("add", ("load", buffer, cell), self.bounded(inner))
        return ("for", name, bounds, [("store", buffer, cell, value)], False)

    def total(self, scope):
        """A sum over independent iterations, which may work in a scratch buffer."""
        name, bounds, inner = self._counted(scope, self.chance(0.6))
        total, term, scratch = self.fresh("v"), self.fresh("v"), self.fresh("m")
        before, body = [("assign", total, self.expression(scope, 0))], []
        if self.chance(0.5):
            before.append(("allocate", scratch, False, ("constant", 0.0)))
            reading = replace(inner, buffers=(scratch, scratch, *inner.buffers))
            if self.chance(0.25):  # Each iteration adds to what the last one left.
                body.append(self.accumulate(reading, scratch))
            else:
                body.append(self.fill(inner, scratch)[0])
            inner = reading
        body.append(("assign", term, self.bounded(inner)))
        inner = replace(inner, numbers=(term,), writes=False)
        body += self.block(inner, 2) if self.budget > 0 else []
        inner = replace(inner, numbers=(term, term, *scope.numbers))
        body.append(("assign", total, ("add", ("variable", total), self.bounded(inner))))
        statements = [*before, ("for", name, bounds, body, False)]
        return ("sequence", statements), replace(scope, numbers=(*scope.numbers, total))

    def _elementwise(self, scope):
        sources = self.pick(scope.buffers), self.pick(scope.buffers)
        numbers = ("p", "q", "p", "q", *scope.numbers)
        return sources, self.bounded(replace(scope, numbers=numbers, buffers=(), views=()))

    def map(self, scope):
        target, (sources, value) = self.pick(scope.buffers), self._elementwise(scope)
        if self.chance(0.2):
            return ("lanes", target, sources, self.expression(scope, 0)), scope
        return ("map", self.pick(DIALECTS), target, sources, value), scope

    def fold(self, scope):
        name, (sources, term) = self.fresh("v"), self._elementwise(scope)
        combiner = self.pick(("add", "add", "multiply", "max"))
        term = ("sin", term) if combiner == "multiply" else term
        value = ("fold", self.pick(DIALECTS), combiner, self.expression(scope, 0), sources, term)
        return ("assign", name, value), replace(scope, numbers=(*scope.numbers, name))

    def repeat(self, scope):
        name = self.fresh("i")
        inner = replace(scope, counters=(*scope.counters, name))
        test = self.block(inner, 1) if self.chance(0.4) else []
        return ("while", name, test, self.condition(inner), self.block(inner, 2)), scope

    def allocate(self, scope):
        name = self.fresh("m")
        statement = ("allocate", name, self.chance(0.3), self.bounded(scope))
        return statement, replace(scope, buffers=(*scope.buffers, name))

    def alias(self, scope):
        name, options = self.fresh("m"), (self.pick(scope.buffers), self.pick(scope.buffers))
        statement = ("alias", name, self.chance(0.5), self.condition(scope), *options)
        total = self.pick(scope.numbers)
        use = ("assign", total, ("add", ("variable", total), ("load", name, ("wrapped", None, 0))))
        return ("sequence", [statement, use]), replace(scope, buffers=(*scope.buffers, name))

    def view(self, scope):
        name = self.fresh("w")
        return ("view", name, self.pick(scope.buffers)), replace(scope, views=(*scope.views, name))

    def copy(self, scope):
        name = self.fresh("m")
        statement = ("copy", name, self.pick(scope.buffers), self.pick(scope.buffers))
        return statement, scope

    def shift(self, scope):
        """A copy between two parts of buffers, which are often one buffer."""
        source = self.pick(scope.buffers)
        target = source if self.chance(0.7) else self.pick(scope.buffers)
        return ("shift", source, self.pick(PARTS), target, self.pick(PARTS)), scope

    def slide(self, scope):
        """A loop that updates each cell or pair of cells from a pair at the same index."""
        source = self.pick(scope.buffers)
        target = source if self.chance(0.8) else self.pick(scope.buffers)
        _, value = self._elementwise(scope)
        return ("slide", self.pick(PAIR_READS), self.chance(0.3), target, source, value), scope

    def ring(self, scope):
        """A loop that stores to the same two cells again and again."""
        name, bounds, inner = self._counted(scope, True)
        buffer, cell = self.pick(scope.buffers), self.narrow_index(name)
        value = self.bounded(replace(inner, buffers=(), views=()))
        value = ("add", value, ("load", self.pick(scope.buffers), ("position", name)))
        return ("for", name, bounds, [("store", buffer, cell, value)], False), scope

    def call(self, scope):
        recursive = self.may_recurse and self.chance(0.4)
        if not (recursive or self.functions):
            return self.assign(scope)
        callee = len(self.functions) if recursive else self.random.randrange(len(self.functions))
        numbers = self.expression(scope, 1), self.expression(scope, 0)
        buffers = self.pick(scope.buffers), self.pick(scope.buffers)
        return ("call", self.pick(scope.numbers), callee, recursive, numbers, buffers), scope

    def graph(self, scope):
        """Blocks that jump anywhere, so cycles have several entries. `None` leaves the graph."""
        name, size = self.fresh("i"), self.random.randint(2, 3)
        inner = replace(scope, counters=(*scope.counters, name))
        targets = [*range(size), None]
        blocks = [
            (self.block(inner, 1), self.condition(inner), self.pick(targets), self.pick(targets))
            for _ in range(size)
        ]
        return ("graph", name, self.condition(scope), blocks), scope

    def function(self, budget):
        self.budget, scope, body = budget, Scope(), []
        while self.budget > 0:
            statement, scope = self.statement(scope)
            body.append(statement)
            if self.chance(0.08):
                body.append(("return_if", self.condition(scope), self.expression(scope, 1)))
        result = ("variable", scope.numbers[-1])
        if self.chance(0.7):
            result = (self.pick(("add", "multiply")), result, self.expression(scope))
        if self.chance(0.5):
            buffer = self.pick(scope.buffers)
            result = ("add", result, ("load", buffer, self.index(scope, buffer)))
        return body, result


def generate(random, size=6):
    """A list of functions, each `(statements, result)`. The last is the entry."""
    generator = Generator(random)
    for _ in range(random.randint(0, 2)):
        generator.may_recurse = generator.chance(0.5)
        generator.functions.append(generator.function(random.randint(1, size // 2)))
    generator.may_recurse = generator.chance(0.1)
    generator.functions.append(generator.function(random.randint(1, size)))
    return generator.functions
