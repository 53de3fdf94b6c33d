"""Interprets a generated program, on floats or on dual numbers."""

import math

from tests.random_programs import duals
from tests.random_programs.duals import plain

FUEL = 4
"""The most trips that a `while` or a graph makes."""

PARTS = {"head": slice(-1), "tail": slice(1, None), "reversed": slice(None, 0, -1)}
"""Each has all the cells of a buffer but one."""

OPERATIONS = {
    "sin": duals.sin,
    "cos": duals.cos,
    "tanh": duals.tanh,
    "atan": duals.atan,
    "negate": lambda x: -x,
    "abs": lambda x: duals.extremum(max, x, -x),
    "hypot": lambda x: duals.sqrt(1.0 + x * x),
    "bell": lambda x: duals.exp(-(x * x)),
    "guarded_log": lambda x: duals.log(x) if 0.25 < plain(x) else x,
    "add": lambda x, y: x + y,
    "subtract": lambda x, y: x - y,
    "multiply": lambda x, y: x * y,
    "damp": lambda x, y: x / (1.0 + y * y),
    "max": lambda x, y: duals.extremum(max, x, y),
    "min": lambda x, y: duals.extremum(min, x, y),
}


class Tail:
    """All of a list but its first element."""

    def __init__(self, whole):
        self.whole = whole

    def __len__(self):
        return len(self.whole) - 1

    def __getitem__(self, index):
        return self.whole[index + 1]

    def __setitem__(self, index, value):
        self.whole[index + 1] = value


class Oracle:
    def __init__(self, functions):
        self.functions = functions
        self.largest = 1.0
        """The largest magnitude seen, which bounds the rounding error of a sum."""

    def run(self, x, y, a, b, depth, function=-1):
        names = {"x": x, "y": y, "a": a, "b": b, "n": len(a), "depth": depth}
        body, result = self.functions[function]
        for statement in body:
            if statement[0] != "return_if":
                self.execute(statement, names)
            elif self.holds(statement[1], names):
                return self.evaluate(statement[2], names)
        return self.evaluate(result, names)

    def _note(self, value):
        if isinstance(value, duals.Dual):
            self._note(value.value)
            self._note(value.slope)
        else:
            self.largest = max(self.largest, abs(value))

    def evaluate(self, expression, names):
        match expression:
            case ("constant", number):
                value = number
            case ("variable", name):
                value = names[name]
            case ("count", name):
                value = float(names[name])
            case ("load", buffer, index):
                value = names[buffer][self.index(index, len(names[buffer]), names)]
            case ("select", condition, then, otherwise):
                value = self.evaluate(then if self.holds(condition, names) else otherwise, names)
            case ("fold", "linalg" | "tensor", "max", start, sources, term):
                terms = self.evaluate(start, names), *self.elements(term, sources, names)
                value = duals.extremum(max, *terms)
            case ("fold", _, combiner, start, sources, term):
                value = self.evaluate(start, names)
                for element in self.elements(term, sources, names):
                    self._note(value := OPERATIONS[combiner](value, element))
            case ("abs", operand):
                value = OPERATIONS["abs"](self.evaluate(operand, names))
                if plain(value) == 0:
                    self._note(math.inf)  # There is no curvature here, so draw another program.
            case (operation, *operands):
                value = OPERATIONS[operation](*(self.evaluate(e, names) for e in operands))
        self._note(value)
        return value

    def elements(self, expression, sources, names):
        pairs = zip(*(names[source] for source in sources))
        return [self.evaluate(expression, names | {"p": p, "q": q}) for p, q in pairs]

    def holds(self, condition, names):
        left, right = (plain(self.evaluate(side, names)) for side in condition)
        return left < right

    def index(self, index, size, names):
        if index[0] == "position":
            return names[index[1]]
        if index[0] == "narrow":
            return names[index[2]] % 2 if index[1] == "cast" else 0
        return (names.get(index[1], 0) + index[2]) % size

    def block(self, statements, names):
        for statement in statements:
            self.execute(statement, names)

    def execute(self, statement, names):
        match statement:
            case ("assign", name, value):
                names[name] = self.evaluate(value, names)
            case ("sequence", statements):
                self.block(statements, names)
            case ("store", buffer, index, value):
                cell = self.index(index, len(names[buffer]), names)
                names[buffer][cell] = self.evaluate(value, names)
            case ("map", _, target, sources, value):
                names[target][:] = self.elements(value, sources, names)
            case ("lanes", target, sources, factor):
                value = ("add", ("sin", ("multiply", ("variable", "p"), factor)), ("variable", "q"))
                names[target][:2] = self.elements(value, sources, names)[:2]
            case ("slide", _, stores_pair, target, source, value):
                for i in range(names["n"] - 1):
                    p, q = names[source][i : i + 2]
                    names[target][i] = self.evaluate(value, names | {"p": p, "q": q})
                    if stores_pair:
                        names[target][i + 1] = p
            case ("shift", source, read, target, written):
                names[target][PARTS[written]] = names[source][PARTS[read]]
            case ("if", condition, then, otherwise):
                self.block(then if self.holds(condition, names) else otherwise, names)
            case ("switch", index, cases):
                self.block(cases[self.index(index, 3, names)], names)
            case ("for", counter, (start, stop, step), body, _):
                for trip in range(start, names.get(stop, stop), step):
                    names[counter] = trip
                    self.block(body, names)
            case ("while", counter, test, condition, body):
                for names[counter] in range(FUEL + 1):
                    self.block(test, names)
                    if names[counter] == FUEL or not self.holds(condition, names):
                        break
                    self.block(body, names)
            case ("allocate", name, _, value):
                names[name] = [self.evaluate(value, names)] * names["n"]
            case ("alias", name, _, condition, first, second):
                names[name] = names[first if self.holds(condition, names) else second]
            case ("view", name, buffer):
                names[name] = Tail(names[buffer])
            case ("copy", _, source, target):
                names[target][:] = names[source]
            case ("call", target, callee, recursive, numbers, buffers):
                if not recursive or names["depth"] > 0:
                    arguments = [self.evaluate(number, names) for number in numbers]
                    arguments += [names[buffer] for buffer in buffers]
                    names[target] = self.run(*arguments, names["depth"] - recursive, callee)
            case ("graph", counter, condition, blocks):
                current = 0 if self.holds(condition, names) else 1
                for names[counter] in range(FUEL):
                    body, condition, then, otherwise = blocks[current]
                    self.block(body, names)
                    if (current := then if self.holds(condition, names) else otherwise) is None:
                        break
