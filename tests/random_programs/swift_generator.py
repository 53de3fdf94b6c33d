"""Random Swift functions `(Real, Real, [Real]) -> Real`, over the types of `prelude.swift`."""

import re
from dataclasses import dataclass, field
from itertools import count

# In a template, <kind> is a variable of that kind, <new kind> declares one, <e> is a number,
# <c> a condition, <k> a small integer and <block> more statements. <1> repeats the first choice.
NUMBERS = [
    *["<real>"] * 6,
    *("<array>[<k> % <1>.count]", "<point>.u", "<point>.v", "<point>.product", "(0.75 as Real)"),
    *("<segment>.weights[0]", "<segment>.start.v", "<rows>[<k> % 2][0]", "Real(<int>)"),
]
FORMULAS = [
    *("(<e> + <e>)", "(<e> * <e>)", "(<e> - <e>)", "sin(<e>)", "tanh(<e>)", "cos(<e>)"),
    *("(<e> / ((2 as Real) + sin(<e>)))", "(<c> ? <e> : <e>)", "chain(<e>, <e>, <k> % 3)"),
]
STATEMENTS = [
    *("<real> = <e>", "<real> += <e>", "<real> *= sin(<e>)", "var <new real>: Real = <e>"),
    *("blend(&<real>, <e>)", "blend(&<point>.u, <e>)", "blend(&<array>[0], <e>)"),
    *("var <new array>: [Real] = <array>", "var <new array>: [Real] = [<e>, <e>]"),
    *("<array>[<k> % <1>.count] = <e>", "<array>[0] += <e>", "<array>.append(<e>)"),
    *("var <new point> = Point(u: <e>, v: <e>)", "var <new point> = <point>", "<point>.v = <e>"),
    *("<point>.turn(by: <e>)", "<point>.product += <e>", "shift(&<array>, by: <e>)"),
    *("var <new segment> = Segment(start: <point>, weights: <array>)", "<segment>.start.u = <e>"),
    *("<segment>.weights[0] *= sin(<e>)", "var <new rows>: [[Real]] = [<array>, <array>]"),
    *("<rows>[<k> % 2][0] = <e>", "<array> = <rows>[1]"),
    "<array>[0] = <e>; var <new array>: [Real] = <1>; <1>[0] = <e>; x += <2>[0] * <1>[0]",
]
CONTROL = [
    "if <c> { <block> }",
    "if <c> { <block> } else { <block> }",
    "if <c> { return <e> }",
    "for <new int> in 0..<3 { <loop> }",
    "for <new int> in (1...3).reversed() { <loop> }",
    "for <new int> in stride(from: 0, to: 5, by: 2) { <loop> }",
    "do { var <new fuel> = 0; while <1> < 3 && <c> { <1> += 1; <loop> } }",
    "do { var <new fuel> = 0; repeat { <1> += 1; <loop> } while <1> < 3 && <c> }",
    "switch <k> % 3 { case 0: <block>; case 1: <block>; fallthrough; default: <block> }",
    "do { defer { <real> = sin(<e>) }; <block> }",
]
# What Swift's own convention cannot differentiate, so that only the late order is asked.
LATE_NUMBERS = ["<cell>.level", "<tree>.total", "(<optional> ?? <real>)"]
LATE_NUMBERS += ["<table>[<k> % 2, default: <real>]", "<layer>.apply(<real>)", "<array>.max()!"]
LATE_FORMULAS = [
    *("max(<e>, <e>)", "min(<e>, <e>)", "choose(<c>, <e>, <e>)", "<closure>(<e>)"),
    *("twice(<closure>, <e>)", "<array>.reduce(<e>) { (s: Real, t: Real) in sin(s) * t }"),
    "zip(<array>, <array>).reduce(0 as Real) { (s: Real, t: (Real, Real)) in s + sin(t.0 * t.1) }",
]
LATE_STATEMENTS = [
    *("let <new cell>: Cell = Cell(<e>)", "let <new cell>: Cell = DampedCell(<e>)"),
    *(
        "let <new cell>: Cell = choose(<c>, <cell>, <cell>)",
        "<cell>.add(<e>)",
        "<cell>.level = <e>",
    ),
    *("var <new tree>: Tree = .leaf(<e>)", "<tree> = .node(<tree>, <e>)", "<tree> = .empty"),
    *("var <new optional>: Real? = positive(<e>)", "<optional> = <e>", "<array>.swapAt(0, 1)"),
    *("var <new table>: [Int: Real] = [1: <e>]", "<table>[<k> % 3] = <e>", "<array>.reverse()"),
    *("var <new layer>: any Layer = Gain(factor: <e>)", "<layer> = Mix(weights: <array>)"),
    *("<layer>.nudge(<e>)", "<array>.insert(<e>, at: 1)", "<array> = <array> + <array>.prefix(1)"),
    "if <array>.count > 2 { let last = <1>.removeLast(); <real> = sin(last) }",
    "<array> = <array>.map { (t: Real) -> Real in sin(t * <real>) }",
    "let <new closure> = { (t: Real) -> Real in tanh(t * <real>) }",
    "let <new closure> = { (t: Real) -> Real in <real> = sin(<2> + t); return t * <real> }",
    "let <new closure>: (Real) -> Real = choose(<c>, <closure>, <closure>)",
]
LATE_CONTROL = [
    "if var <new real> = <optional> { <block> }",
    "for var <new real> in <array>.prefix(3) { <loop> }",
    "if case .node(_, var <new real>) = <tree> { <block> }",
    "do { <real> = try checked(<e>, above: <e>); <block> }"
    " catch let error as TooSmall { <real> = error.value } catch { }",
]
COLLECTIONS = re.compile("array|rows|segment|table")
HOLE = re.compile(r"<(new )?(\w+)>")


@dataclass
class Generator:
    random: object
    late: bool
    budget: int
    collections: bool = True
    names: object = field(default_factory=count)

    statements = (STATEMENTS, LATE_STATEMENTS)
    control = (CONTROL, LATE_CONTROL)
    special = ("e", "c", "k", "block", "loop")

    def template(self, always, late, scope):
        def usable(template):
            if not self.collections and COLLECTIONS.search(template):
                return False
            holes = (kind for new, kind in HOLE.findall(template) if not new)
            return all(kind in self.special or kind.isdigit() or scope.get(kind) for kind in holes)

        return self.random.choice(list(filter(usable, always + late * self.late)))

    def number(self, scope, size):
        tables = (FORMULAS, LATE_FORMULAS) if size > 0 else (NUMBERS, LATE_NUMBERS)
        return self.fill(self.template(*tables, scope), scope, size - 1)[0]

    def expand(self, kind, scope, inner, size):
        """`inner` is the scope with what the template has declared so far."""
        if kind == "e":
            return self.number(scope, self.random.randint(0, max(size, 0)))
        if kind == "c":
            return f"({self.number(scope, 0)} < {self.number(scope, 0)})"
        if kind == "k":
            return self.random.choice(["1", "2", *scope.get("int", ())])
        return self.block(inner, kind == "loop")

    def fill(self, template, scope, size):
        """Gives the text, and the scope with what it declares."""
        chosen, inner = [], dict(scope)

        def replace(match):
            new, kind = match.groups()
            if kind.isdigit():
                return chosen[int(kind) - 1]
            if kind in self.special:
                return self.expand(kind, scope, inner, size)
            chosen.append(f"{kind}{next(self.names)}" if new else self.random.choice(scope[kind]))
            inner[kind] = (*inner.get(kind, ()), *chosen[-1:] * bool(new))
            return chosen[-1]

        return HOLE.sub(replace, template), inner

    def statement(self, scope):
        self.budget -= 1
        if self.budget > 0 and self.random.random() > 0.65:
            return self.fill(self.template(*self.control, scope), scope, 1)[0], scope
        text, inner = self.fill(self.template(*self.statements, scope), scope, 2)
        target, _, value = text.partition(" = ")
        return (f"{text} * 2" if target == value else text), inner

    def block(self, scope, is_loop):
        lines = []
        for _ in range(self.random.randint(1, 3)):
            if is_loop and self.random.random() > 0.75:
                leave = self.random.choice(("break", "continue"))
                lines.append(self.fill(f"if <c> {{ {leave} }}", scope, 0)[0])
            line, scope = self.statement(scope)
            lines.append(line)
        return "\n" + "\n".join(lines) + "\n"


def generate(random, name, late=True, collections=True):
    generator = Generator(random, late, random.randint(3, 12), collections)
    scope = {"real": ("x", "y"), "array": ("a",)}
    lines = [
        f"func {name}(_ x: Real, _ y: Real, _ a: [Real]) -> Real {{",
        "var x = x, y = y, a = a",
    ]
    while generator.budget > 0:
        line, scope = generator.statement(scope)
        lines.append(line)
    terms = [generator.number(scope, 0) for _ in range(5)]
    lines += ["var result: Real = x", *(f"result = sin(result) + {term}" for term in terms)]
    return "\n".join([*lines, "return result", "}", ""])
