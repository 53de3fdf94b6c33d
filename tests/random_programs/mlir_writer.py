"""Writes a generated program as MLIR. `names` maps each variable to its current SSA value."""

from itertools import count

from tests.random_programs.mlir_arrays import BUFFER, ArrayWriter
from tests.random_programs.mlir_oracle import FUEL

VIEW = "memref<?xf64, strided<[1], offset: 1>>"
PARAMETERS = f"f64, f64, {BUFFER}, {BUFFER}, index"
SIMPLE = {
    **{name: f"math.{name}" for name in ("sin", "cos", "tanh", "atan", "sqrt", "exp", "log")},
    "abs": "math.absf",
    "negate": "arith.negf",
    "add": "arith.addf",
    "subtract": "arith.subf",
    "multiply": "arith.mulf",
    "divide": "arith.divf",
    "max": "arith.maximumf",
    "min": "arith.minnumf",
}


def assigned(tree):
    if not isinstance(tree, tuple | list):
        return set()
    own = {tree[1]} if tree and tree[0] in ("assign", "call") else set()
    return own.union(*map(assigned, tree))


def typed(values, types):
    return f"{', '.join(values)} : {', '.join(types)}" if values else ""


def declared(values, types):
    return ", ".join(f"{value}: {type}" for value, type in zip(values, types))


class Writer:
    def __init__(self):
        self.lines, self.numbers, self.owned = [], count(), []

    def fresh(self, prefix="%t"):
        return f"{prefix}{next(self.numbers)}"

    def op(self, text):
        self.lines.append(f"{(result := self.fresh())} = {text}")
        return result

    def integer(self, number):
        return self.op(f"arith.constant {number} : index")

    def simple(self, operation, *operands):
        return self.op(f"{SIMPLE[operation]} {', '.join(operands)} : f64")

    def index(self, index, size, names):
        if index[0] == "position":
            return names[index[1]]
        if index[0] == "narrow":
            return self.narrow(index[1], names[index[2]])
        value = self.integer(index[2])
        if index[1] is not None:
            value = self.op(f"arith.addi {names[index[1]]}, {value} : index")
        return self.op(f"arith.remui {value}, {size} : index")

    def narrow(self, way, counter):
        if way == "wide product":
            half = self.op(f"arith.muli {counter}, {self.integer(2**32)} : index")
            return self.op(f"arith.muli {half}, {self.integer(2**32)} : index")
        type = "i1" if way == "cast" else "i8"
        value = self.op(f"arith.index_cast {counter} : index to {type}")
        for _ in range(2 if way == "product" else 0):
            value = self.op(f"arith.muli {value}, {self.op('arith.constant 16 : i8')} : i8")
        extended = self.op(f"arith.index_cast {value} : {type} to index")
        return self.op(f"arith.subi %zero, {extended} : index")

    def element(self, buffer, index, names):
        size, type = ("%shorter", VIEW) if buffer.startswith("w") else ("%n", BUFFER)
        return f"{names[buffer]}[{self.index(index, size, names)}] : {type}"

    def holds(self, condition, names):
        left, right = (self.evaluate(side, names) for side in condition)
        return self.op(f"arith.cmpf olt, {left}, {right} : f64")

    def evaluate(self, expression, names):
        match expression:
            case ("constant", number):
                return self.op(f"arith.constant {number} : f64")
            case ("variable", name):
                return names[name]
            case ("count", name):
                integer = self.op(f"arith.index_cast {names[name]} : index to i64")
                return self.op(f"arith.sitofp {integer} : i64 to f64")
            case ("load", buffer, index):
                return self.op(f"memref.load {self.element(buffer, index, names)}")
            case ("fold", dialect, combiner, start, sources, term):
                start = self.evaluate(start, names)
                return ArrayWriter(self, names, sources).fold(dialect, combiner, start, term)
            case ("select", condition, *sides):
                values = [self.holds(condition, names), *(self.evaluate(e, names) for e in sides)]
                return self.op(f"arith.select {', '.join(values)} : f64")
        operation, *operands = expression
        return self.apply(operation, *(self.evaluate(operand, names) for operand in operands))

    def apply(self, operation, x, y=None):
        simple = self.simple
        match operation:
            case "hypot":
                return simple("sqrt", simple("add", "%one", simple("multiply", x, x)))
            case "bell":
                return simple("exp", simple("negate", simple("multiply", x, x)))
            case "damp":
                return simple("divide", x, simple("add", "%one", simple("multiply", y, y)))
            case "guarded_log":
                safe = self.op(f"arith.cmpf olt, %quarter, {x} : f64")
                return self.op(f"arith.select {safe}, {simple('log', x)}, {x} : f64")
        return simple(operation, *([x] if y is None else [x, y]))

    def block(self, statements, names):
        """Gives the names at its end."""
        names, outer, self.owned = dict(names), self.owned, []
        for statement in statements:
            self.execute(statement, names)
        self.free()
        self.owned = outer
        return names

    def free(self):
        self.lines += [f"memref.dealloc {buffer} : {BUFFER}" for buffer in self.owned]

    def yields(self, values, types):
        self.lines.append(f"scf.yield {typed(values, types)}")

    def execute(self, statement, names):
        changed = sorted(assigned(statement) & set(names))
        types, results = ["f64"] * len(changed), [self.fresh() for _ in changed]
        head = f"{', '.join(results)} = " if changed else ""
        arrow = f" -> ({', '.join(types)})" if changed else ""

        def region(opening, statements, inner=names):
            self.lines.append(opening)
            final = self.block(statements, inner)
            self.yields([final[name] for name in changed], types)

        match statement:
            case ("if", condition, then, otherwise):
                region(f"{head}scf.if {self.holds(condition, names)}{arrow} {{", then)
                if otherwise or changed:
                    region("} else {", otherwise)
            case ("switch", index, cases):
                chosen = self.index(index, self.integer(3), names)
                region(f"{head}scf.index_switch {chosen}{arrow}\ncase 0 {{", cases[0])
                region("}\ncase 1 {", cases[1])
                region("}\ndefault {", cases[2])
            case ("for", counter, bounds, body, checkpoint):
                start, stop, step = (names.get(b) or self.integer(b) for b in bounds)
                inner = names | {name: self.fresh() for name in (counter, *changed)}
                carried = ", ".join(f"{inner[name]} = {names[name]}" for name in changed)
                carried = f" iter_args({carried}){arrow}" if changed else ""
                loop = f"scf.for {inner[counter]} = {start} to {stop} step {step}"
                region(f"{head}{loop}{carried} {{", body, inner)
                self.lines.append("} {ad.checkpoint = 8}" if checkpoint else "}")
                return names.update(zip(changed, results))
            case ("while", *parts):
                self.repeat(*parts, names, changed, results)
            case ("graph", *parts):
                self.lines.append(f"{head}scf.execute_region{arrow} {{")
                self.graph(*parts, names, changed)
            case ("call", _, callee, True, numbers, buffers):
                deeper = self.op(f"arith.cmpi sgt, {names['depth']}, %zero : index")
                inner = names | {"depth": self.op("arith.subi %depth, %step : index")}
                call = ("call", statement[1], callee, False, numbers, buffers)
                region(f"{head}scf.if {deeper}{arrow} {{", [call], inner)
                region("} else {", [])
            case _:
                return self.straight(statement, names)
        self.lines.append("}")
        names.update(zip(changed, results))

    def straight(self, statement, names):
        match statement:
            case ("assign", name, value):
                names[name] = self.evaluate(value, names)
            case ("sequence", statements):
                for part in statements:
                    self.execute(part, names)
            case ("store", buffer, index, value):
                value = self.evaluate(value, names)
                self.lines.append(f"memref.store {value}, {self.element(buffer, index, names)}")
            case ("map", dialect, target, sources, value):
                ArrayWriter(self, names, sources).map(dialect, target, value)
            case ("lanes", target, sources, factor):
                ArrayWriter(self, names, sources).lanes(target, self.evaluate(factor, names))
            case ("slide", read, stores_pair, target, source, value):
                ArrayWriter(self, names, [source]).slide(read, stores_pair, target, value)
            case ("shift", source, read, target, written):
                ArrayWriter(self, names, [source]).shift(read, target, written)
            case ("allocate", name, on_stack, value):
                names["filler"] = self.evaluate(value, names)
                names[name] = self.op(f"memref.alloc{'a' * on_stack}(%n) : {BUFFER}")
                self.owned += [] if on_stack else [names[name]]
                store = ("store", name, ("position", "k"), ("variable", "filler"))
                self.execute(("for", "k", (0, "n", 1), [store], False), names)
            case ("alias", name, selects, condition, first, second):
                test, first, second = self.holds(condition, names), names[first], names[second]
                names[name] = self.op(
                    f"arith.select {test}, {first}, {second} : {BUFFER}"
                    if selects
                    else f"scf.if {test} -> ({BUFFER}) {{ scf.yield {first} : {BUFFER} }}"
                    f" else {{ scf.yield {second} : {BUFFER} }}"
                )
            case ("view", name, buffer):
                view = f"memref.subview {names[buffer]}[1] [%shorter] [1] : {BUFFER} to {VIEW}"
                names[name] = self.op(view)
            case ("copy", _, source, target):
                between = self.op(f"memref.alloc(%n) : {BUFFER}")
                for pair in (f"{names[source]}, {between}", f"{between}, {names[target]}"):
                    self.lines.append(f'"memref.copy"({pair}) : ({BUFFER}, {BUFFER}) -> ()')
                self.lines.append(f"memref.dealloc {between} : {BUFFER}")
            case ("call", target, callee, _, numbers, buffers):
                values = [self.evaluate(number, names) for number in numbers]
                values += [names[name] for name in (*buffers, "depth")]
                call = f"func.call @f{callee}({', '.join(values)}) : ({PARAMETERS}) -> f64"
                names[target] = self.op(call)

    def repeat(self, counter, test, condition, body, names, changed, results):
        state, types = [counter, *changed], ["index"] + ["f64"] * len(changed)
        inner = names | {name: self.fresh() for name in state}
        initial = ", ".join(f"{inner[name]} = {names.get(name, '%zero')}" for name in state)
        signature = f"({', '.join(types)})"
        head = ", ".join([self.fresh(), *results])
        self.lines.append(f"{head} = scf.while ({initial}) : {signature} -> {signature} {{")
        inner = self.block(test, inner)
        has_fuel = self.op(f"arith.cmpi slt, {inner[counter]}, {self.integer(FUEL)} : index")
        go = self.op(f"arith.andi {has_fuel}, {self.holds(condition, inner)} : i1")
        self.lines.append(f"scf.condition({go}) {typed([inner[name] for name in state], types)}")
        inner = names | {name: self.fresh() for name in state}
        self.lines += ["} do {", f"^bb0({declared([inner[name] for name in state], types)}):"]
        inner = self.block(body, inner)
        inner[counter] = self.op(f"arith.addi {inner[counter]}, %step : index")
        self.yields([inner[name] for name in state], types)

    def graph(self, counter, condition, blocks, names, changed):
        state, types = [counter, *changed], ["index"] + ["f64"] * len(changed)
        labels = {target: self.fresh("^b") for target in (*range(len(blocks)), None)}

        def jump(label, values):
            return f"{label}({typed([values.get(name, '%zero') for name in state], types)})"

        def start(label):
            inner = names | {name: self.fresh() for name in state}
            self.lines.append(f"{label}({declared([inner[name] for name in state], types)}):")
            return inner

        test = self.holds(condition, names)
        self.lines.append(f"cf.cond_br {test}, {jump(labels[0], names)}, {jump(labels[1], names)}")
        for label, (body, condition, then, otherwise) in zip(labels.values(), blocks):
            inner = self.block(body, start(label))
            test, onward, out = self.holds(condition, inner), self.fresh("^b"), self.fresh("^b")
            inner[counter] = self.op(f"arith.addi {inner[counter]}, %step : index")
            has_fuel = self.op(f"arith.cmpi slt, {inner[counter]}, {self.integer(FUEL)} : index")
            self.lines += [f"cf.cond_br {has_fuel}, {onward}, {out}", f"{out}:"]
            self.yields([inner[name] for name in changed], types[1:])
            targets = f"{jump(labels[then], inner)}, {jump(labels[otherwise], inner)}"
            self.lines += [f"{onward}:", f"cf.cond_br {test}, {targets}"]
        inner = start(labels[None])
        self.yields([inner[name] for name in changed], types[1:])

    def leave(self, result, names):
        value = self.evaluate(result, names)
        self.free()
        self.lines.append(f"func.return {value} : f64")

    def function(self, number, body, result):
        names = {name: f"%{name}" for name in ("x", "y", "a", "b", "depth")}
        self.owned = []
        self.lines += [
            f"func.func @f{number}({declared(names.values(), PARAMETERS.split(', '))}) -> f64 {{",
            "%zero = arith.constant 0 : index",
            "%step = arith.constant 1 : index",
            "%one = arith.constant 1.0 : f64",
            "%quarter = arith.constant 0.25 : f64",
            f"%n = memref.dim %a, %zero : {BUFFER}",
            "%shorter = arith.subi %n, %step : index",
        ]
        names["n"] = "%n"
        for statement in body:
            if statement[0] != "return_if":
                self.execute(statement, names)
                continue
            test, early, onward = (
                self.holds(statement[1], names),
                self.fresh("^b"),
                self.fresh("^b"),
            )
            self.lines += [f"cf.cond_br {test}, {early}, {onward}", f"{early}:"]
            self.leave(statement[2], names)
            self.lines.append(f"{onward}:")
        self.leave(result, names)
        self.lines.append("}")


def write(functions):
    writer = Writer()
    for number, function in enumerate(functions):
        writer.function(number, *function)
    return "\n".join(writer.lines) + "\n"
