"""Random programs in the form that Swift gives: branches, variables in memory, shared arrays."""

import random

PRELUDE = """
func.func private @look(%a: !rt.ref) attributes {no_inline} {
  %one = arith.constant 1 : i64
  %size = rt.size %a
  %more = rt.checked sadd %size, %one : i64, i64 -> i64
  func.return
}
func.func private @copy(%a: !rt.ref, %capacity: i64) -> !rt.ref attributes {no_inline} {
  %c0 = arith.constant 0 : i64
  %c8 = arith.constant 8 : i64
  %bytes = arith.muli %capacity, %c8 : i64
  %n = rt.length %a
  %b = rt.alloc %bytes
  rt.copy %a[%c0] to %b[%c0], %n : f64
  rt.set_length %b, %n
  rt.release %a
  func.return %b : !rt.ref
}
"""
ARRAY, INT, REAL = "!rt.ref", "i64", "f64"


class Function:
    """Writes `(array, array, f64, i64) -> f64`, which borrows its arrays."""

    def __init__(self, rng: random.Random, name: str, callees: list[str], visibility: str):
        self.rng, self.callees, self.lines, self.names = rng, callees, [], 0
        self.loops, self.counters = [], []
        self.zero = self.constant(0)
        self.variables = {
            ARRAY: [self.variable(self.retained(a), ARRAY) for a in ("%a", "%b", "%a")],
            REAL: [self.variable(x, REAL) for x in ("%x", self.real(0.5), self.real(-0.0))],
            INT: [self.variable(n, INT) for n in ("%n", self.constant(1))],
        }
        # A variable whose address escapes stays in memory, like an element or a field.
        for variable in rng.sample(self.variables[ARRAY] + self.variables[REAL], rng.randint(0, 2)):
            self.emit(f"func.call @look({variable}) : (!rt.ref) -> ()")
        self.end = self.label()
        self.statements(3, 4)
        self.go(self.end)
        self.start(self.end)
        total = self.real(0.0)
        for variable in self.variables[REAL]:
            total = self.value(f"arith.addf {total}, {self.load(variable, REAL)} : f64")
        for variable in self.variables[INT]:
            number = self.value(f"arith.sitofp {self.load(variable, INT)} : i64 to f64")
            total = self.value(f"arith.addf {total}, {number} : f64")
        for variable in self.variables[ARRAY]:
            array = self.load(variable, ARRAY)
            total = self.value(f"arith.addf {total}, {self.element(array, self.zero)} : f64")
            self.emit(f"rt.release {array}")
        for variable in sum(self.variables.values(), []):
            self.emit(f"rt.release {variable}")
        self.emit(f"func.return {total} : f64")
        header = f"func.func {visibility} @{name}(%a: !rt.ref, %b: !rt.ref, %x: f64, %n: i64)"
        self.text = "\n".join([f"{header} -> f64 {{", *self.lines, "}"])

    def emit(self, line):
        self.lines.append(line)

    def fresh(self):
        self.names += 1
        return f"%v{self.names}"

    def value(self, text):
        self.emit(f"{(name := self.fresh())} = {text}")
        return name

    def label(self):
        return self.fresh().replace("%v", "^b")

    def start(self, label):
        self.emit(f"{label}:")

    def go(self, label):
        self.emit(f"cf.br {label}")

    def constant(self, number):
        return self.value(f"arith.constant {number} : i64")

    def real(self, number):
        return self.value(f"arith.constant {number} : f64")

    def retained(self, array):
        self.emit(f"rt.retain {array}")
        return array

    def variable(self, value, type):
        self.store(value, slot := self.value(f"rt.alloc {self.constant(8)}"), type)
        return slot

    def load(self, slot, type):
        return self.value(f"rt.load {slot}[{self.zero}] : {type}")

    def store(self, value, slot, type):
        self.emit(f"rt.store {value}, {slot}[{self.zero}] : {type}")

    def pick(self, type):
        return self.rng.choice(self.variables[type])

    def checked(self, kind, lhs, rhs):
        return self.value(f"rt.checked {kind} {lhs}, {rhs} : i64, i64 -> i64")

    def compare(self, relation, lhs, rhs):
        return self.value(f"arith.cmpi {relation}, {lhs}, {rhs} : i64")

    def offset(self, array, index):
        inside = self.compare("ult", index, self.value(f"rt.length {array}"))
        self.emit(f'rt.check {inside}, "index"')
        return self.value(f"arith.muli {index}, {self.constant(8)} : i64")

    def element(self, array, index):
        return self.value(f"rt.load {array}[{self.offset(array, index)}] : f64")

    def integer(self, depth=1):
        kind = self.rng.random()
        if kind < 0.4 and self.counters:
            return self.rng.choice(self.counters)
        if kind < 0.6 and depth:
            operation = self.rng.choice(["sadd", "sadd", "sadd", "smul", "ssub"])
            return self.checked(operation, self.integer(depth - 1), self.integer(0))
        if kind < 0.8:
            return self.load(self.pick(INT), INT)
        return self.constant(self.rng.choice([0, 1, 2, 3] * 9 + [2**63 - 2]))

    def number(self, depth=2):
        kind = self.rng.random()
        if kind < 0.4 and depth:
            name = self.rng.choice(["addf", "subf", "mulf"])
            return self.value(f"arith.{name} {self.number(depth - 1)}, {self.number(0)} : f64")
        if kind < 0.6:
            array = self.retained(self.load(self.pick(ARRAY), ARRAY))
            result = self.element(array, self.integer())
            self.emit(f"rt.release {array}")
            return result
        if kind < 0.65:
            return self.value(f"arith.sitofp {self.integer()} : i64 to f64")
        if kind < 0.9:
            return self.load(self.pick(REAL), REAL)
        return self.real(self.rng.choice([0.0, -0.0, 1.0, 0.25]))

    def condition(self):
        if self.rng.random() < 0.5:
            return self.value(f"arith.cmpf olt, {self.number(1)}, {self.number(1)} : f64")
        relation = self.rng.choice("eq ne slt sle sgt sge ult uge".split())
        return self.compare(relation, self.integer(), self.integer())

    def statements(self, depth, most=3):
        simple = [self.assign] * 3 + [self.write] * 3 + [self.count, self.share, self.append] * 2
        simple += [self.leave, self.call, self.snapshot, self.show] * (self.rng.random() < 0.3)
        nested = [self.loop] * 8 + [self.choose] * 3 + [self.switch, self.optional, self.tangle]
        for _ in range(self.rng.randint(1, most)):
            self.rng.choice(simple + nested * (depth > 0))(depth - 1)

    def assign(self, depth):
        slot = self.pick(REAL)
        total = self.value(f"arith.addf {self.load(slot, REAL)}, {self.number()} : f64")
        self.store(total, slot, REAL)

    def count(self, depth):
        slot = self.pick(INT)
        stepped = self.checked(
            "sadd", self.load(slot, INT), self.constant(self.rng.choice([1, 1, -1, 2]))
        )
        self.store(self.rng.choice([stepped, stepped, self.integer()]), slot, INT)

    def show(self, depth):
        self.emit(f"rt.print {(text := self.value(f'rt.format {self.number()} : f64'))}")
        self.emit(f"rt.release {text}")

    def unique(self, slot, needed=None):
        array = self.load(slot, ARRAY)
        test = self.value(f"rt.is_unique {array} {{copy_on_write}}")
        if needed:
            size = self.value(f"arith.muli {needed}, {self.constant(8)} : i64")
            has_room = self.compare("sle", size, self.value(f"rt.size {array}"))
            test = self.value(f"arith.andi {has_room}, {test} : i1")
        result = self.value(f"scf.if {test} -> (!rt.ref) {{ scf.yield {array} : !rt.ref }} else {{")
        capacity = needed or self.value(f"rt.length {array}")
        copy = self.value(f"func.call @copy({array}, {capacity}) : (!rt.ref, i64) -> !rt.ref")
        self.emit(f"scf.yield {copy} : !rt.ref }}")
        self.store(result, slot, ARRAY)
        return result

    def write(self, depth):
        number, index = self.number(), self.integer()
        offset = self.offset(array := self.unique(self.pick(ARRAY)), index)
        if self.rng.random() < 0.5:
            old = self.value(f"rt.load {array}[{offset}] : f64")
            number = self.value(f"arith.addf {old}, {number} : f64")
        self.emit(f"rt.store {number}, {array}[{offset}] : f64")

    def append(self, depth):
        number, slot = self.number(), self.pick(ARRAY)
        length = self.value(f"rt.length {self.load(slot, ARRAY)}")
        longer = self.value(f"arith.addi {length}, {self.constant(1)} : i64")
        array = self.unique(slot, longer)
        offset = self.value(f"arith.muli {length}, {self.constant(8)} : i64")
        self.emit(f"rt.store {number}, {array}[{offset}] : f64")
        self.emit(f"rt.set_length {array}, {longer}")

    def share(self, depth):
        array, slot = self.retained(self.load(self.pick(ARRAY), ARRAY)), self.pick(ARRAY)
        self.emit(f"rt.release {self.load(slot, ARRAY)}")
        self.store(array, slot, ARRAY)

    def snapshot(self, depth):
        array = self.retained(self.load(self.pick(ARRAY), ARRAY))
        outer, self.loops, end, self.end = self.loops, [], self.end, None
        self.statements(max(depth, 0), 2) if depth >= -1 else self.write(depth)
        self.loops, self.end = outer, end
        if self.rng.random() < 0.7:
            self.store(self.element(array, self.integer()), self.pick(REAL), REAL)
        self.emit(f"rt.release {array}")

    def call(self, depth):
        if self.callees:
            arrays = [self.retained(self.load(self.pick(ARRAY), ARRAY)) for _ in range(2)]
            given = ", ".join([*arrays, self.number(), self.integer()])
            text = f"func.call @{self.rng.choice(self.callees)}({given})"
            result = self.value(f"{text} : (!rt.ref, !rt.ref, f64, i64) -> f64")
            self.store(result, self.pick(REAL), REAL)
            for array in arrays:
                self.emit(f"rt.release {array}")

    def leave(self, depth):
        trap, rest = self.label(), self.label()
        target = self.rng.choice([self.end, *self.loops, *self.loops]) or trap
        self.emit(f"cf.cond_br {self.condition()}, {target}, {rest}")
        self.start(trap)
        if self.rng.random() < 0.3:
            self.show(depth)
        self.emit("rt.unreachable")
        self.start(rest)

    def arms(self, labels, join, depth):
        for label in labels:
            self.start(label)
            self.statements(depth, 2)
            self.go(join)
        self.start(join)

    def choose(self, depth):
        second, then, otherwise, join = (self.label() for _ in range(4))
        if self.rng.random() < 0.3:
            self.emit(f"cf.cond_br {self.condition()}, {second}, {otherwise}")
            self.start(second)
        self.emit(f"cf.cond_br {self.condition()}, {then}, {self.rng.choice([otherwise, join])}")
        self.arms([then, otherwise], join, depth)

    def switch(self, depth):
        a, b, c, join = (self.label() for _ in range(4))
        self.emit(f"cf.switch {self.integer()} : i64, [default: {a}, 1: {b}, 2: {c}, 3: {b}]")
        self.arms([a, b, c], join, depth)

    def optional(self, depth):
        some, test, then, otherwise, join = (self.label() for _ in range(5))
        none = f"{test}({self.zero}, {self.zero} : i64, i64)"
        self.emit(f"cf.cond_br {self.condition()}, {some}, {none}")
        self.start(some)
        self.assign(depth)
        self.go(f"{test}({self.constant(1)}, {self.integer()} : i64, i64)")
        tag, payload = self.fresh(), self.fresh()
        self.start(f"{test}({tag}: i64, {payload}: i64)")
        self.emit(f"cf.switch {tag} : i64, [default: {otherwise}, 1: {then}]")
        self.counters.append(payload)
        self.arms([then, otherwise], join, depth)
        self.counters.pop()

    def tangle(self, depth):
        """A loop with two entries."""
        first, second, rest = (self.label() for _ in range(3))
        slot = self.variable(self.zero, INT)
        self.emit(f"cf.cond_br {self.condition()}, {first}, {second}")
        for label, other in ((first, second), (second, first)):
            self.start(label)
            self.assign(depth)
            self.store(n := self.checked("sadd", self.load(slot, INT), self.constant(1)), slot, INT)
            self.emit(f"cf.cond_br {self.compare('slt', n, self.constant(3))}, {other}, {rest}")
        self.start(rest)
        self.emit(f"rt.release {slot}")

    def loop(self, depth):
        head, body, step, rest = (self.label() for _ in range(4))
        relation, stride = self.rng.choice(
            [("slt", 1)] * 5 + [("sle", 1), ("ne", 1), ("slt", 2), ("sle", 3), ("sgt", -1)]
            + [("sge", -1), ("sge", -2)]
        )  # fmt: skip
        first, limit = self.rng.choice([self.zero, self.zero, self.integer(0)]), self.integer()
        first, limit = (first, limit) if stride > 0 else (limit, first)
        self.go(f"{head}({first} : i64)")
        self.start(f"{head}({(counter := self.fresh())}: i64)")
        if stride > 0 and self.rng.random() < 0.2:
            limit = self.value(f"rt.length {self.load(self.pick(ARRAY), ARRAY)}")
        self.emit(f"cf.cond_br {self.compare(relation, counter, limit)}, {body}, {rest}")
        self.start(body)
        self.loops += [step, rest]
        self.counters.append(counter)
        self.statements(depth)
        del self.loops[-2:], self.counters[-1]
        self.go(step)
        self.start(step)
        self.go(f"{head}({self.checked('sadd', counter, self.constant(stride))} : i64)")
        self.start(rest)
        if self.rng.random() < 0.2:
            self.store(counter, self.pick(INT), INT)


def program(seed: int) -> str:
    rng = random.Random(seed)
    callees = ["helper"] * (rng.random() < 0.3)
    functions = [Function(rng, name, [], "private") for name in callees]
    return PRELUDE + "\n".join(f.text for f in [*functions, Function(rng, "main", callees, "")])
