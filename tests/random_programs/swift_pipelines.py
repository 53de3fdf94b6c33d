"""Random Swift functions in the style of `map`, `zip`, `[[Real]]` and operators on vectors."""

from tests.random_programs.swift_generator import Generator

# Besides the holes of `swift_generator`: <v> is an array, which may be empty, <n> a length, and <f>
# a formula of the numbers that its template has declared.
UNARY = "{ (<new real>: Real) -> Real in <f> }"
BINARY = "{ (<new real>: Real, <new real>: Real) -> Real in <f> }"
BY_INDEX = "{ (<new int>: Int) -> Real in %s }"
LENGTHS = ["a.count * 3 + 2", "a.count * 7", "a.count + 2", "a.count - 2", "a.count - 3", "9"]
ARRAYS = [*["<list>"] * 5, "a", "<vector>.values", "<matrix>[<k> % <1>.count]", "ramp(a, <n>)"]
PIPELINES = [
    *[f"<v>.map {UNARY}", f"zip(<v>, <v>).map {BINARY}"] * 3,
    *(f"Array(<v>.lazy.map {UNARY})", f"<v>.reversed().map {UNARY}", "(<v> + <v>)"),
    *("Array(<v>.dropFirst())", "Array(<v>.prefix(<n>))", "[Real](repeating: <e>, count: <n>)"),
    *(f"zip(<list>, <1>.dropFirst()).map {BINARY}", "<v>.filter { (t: Real) in t < <real> }"),
    "<list>.indices.map " + BY_INDEX % "<2> == 0 ? <e> : <1>[<2>] * <1>[<2> - 1]",
    "<list>.indices.map " + BY_INDEX % "<1>[(<2> + 1) % <1>.count] - <1>[<2>]",
    "<list>.indices.map " + BY_INDEX % "<1>[<1>.count - 1 - <2>] * <real>",
    "stride(from: 0, to: <list>.count, by: 2).map " + BY_INDEX % "sin(<1>[<2>])",
    "<v>.enumerated().map { (i: Int, t: Real) -> Real in i % 2 == 0 ? t : t * <real> }",
    "<matrix>.map { (<new list>: [Real]) -> Real in sin(dot(<2>, <v>)) }",
    "<matrix>.map { (<new list>: [Real]) -> Real in distance(<2>, <list>) }",
    "<matrix>.flatMap { (<new list>: [Real]) -> [Real] in <2> }",
    "<v>.reduce(into: [Real]()) { (s: inout [Real], t: Real) in s.append(t + sin(s.last ?? t)) }",
    *("(<vector> + <e> * <vector>).values", "(<e> * Vector(values: <v>)).values"),
    # The closure has an effect, so it must run once for each element, and in order.
    "<list>.map { (t: Real) -> Real in tally = sin(tally + t); return t * tally }",
]
SUMMARIES = [
    *("<v>.reduce(<e>, +)", f"<v>.reduce(<e>) {BINARY}", "dot(<v>, <v>)", "distance(<v>, <v>)"),
    *("(<v>.max() ?? <real>)", "(<v>.min() ?? <real>)", "(<v>.last ?? <real>)", "Real(<v>.count)"),
    "(<v>.min { (s: Real, t: Real) in s * s < t * t } ?? <real>)",
    "<matrix>.map { (<new list>: [Real]) -> Real in distance(<2>, <list>) }.min()!",
    "<matrix>.reduce(<e>) { (s: Real, <new list>: [Real]) -> Real in s + sin(dot(<2>, <list>)) }",
    "fold(Array(<v>.prefix(4)), <e>)",
]
FORMULAS = ["sin(<p> * <q>)", "<p> * <real> + <q>", "tanh(<p>) - <q>", "<p> * <q>", "<p> + <q>"]
FORMULAS += ["<p> < <real> ? <q> : sin(<p>)", "max(<p>, <real>) * <q>", "<real> * cos(<q>)"]
STATEMENTS = [
    *["var <new list>: [Real] = <v>", "<list> = <v>", "<real> = sin(<s>)"] * 3,
    *("var <new vector> = Vector(values: <v>)", "<vector> = <vector> + <e> * <1>", "<real> = <e>"),
    *("<list>.append(<e>)", "if !<list>.isEmpty { <1>[<k> % <1>.count] = <e> }"),
    "for i in <list>.indices.dropFirst() { <1>[i] = sin(<1>[i] + <1>[i - 1] * <real>) }",
    "var <new matrix>: [[Real]] = table(<v>, width: a.count + <k>)",
    "var <new matrix>: [[Real]] = (1...6).map { (i: Int) -> [Real] in Array(<list>.prefix(i)) }",
    "<matrix> = <matrix>.map { (<new list>: [Real]) -> [Real] in <3>.map " + UNARY + " }",
    *("<matrix>[<k> % <1>.count] = <v>", "let <new body> = Body(<v>)", "<body>.advance(by: <e>)"),
    *("<list> = <body>.state", "(<list>, <real>) = (<v>, sin(<s>))"),
    "<vector> = midpoint(from: <vector>, steps: <n>) { (<new vector>: Vector) -> Vector in"
    " Vector(values: zip(<3>.values, <list>).map " + BINARY + ") }",
]
CONTROL = [
    *["for <new int> in 0..<a.count { <loop> }"] * 2,
    *("if <c> { <block> } else { <block> }", "if <c> { return sin(<s>) }"),
    "for var <new list> in <matrix>.prefix(3) { <loop> }",
    "for (<new int>, t) in (<v>).enumerated() { <real> = sin(<2> + t * <e>) }",
    "do { var <new fuel> = 0; while <1> < 3 && <c> { <1> += 1; <loop> } }",
]


class PipelineGenerator(Generator):
    statements = (STATEMENTS, [])
    control = (CONTROL, [])
    special = (*Generator.special, "v", "n", "f", "s")

    def statement(self, scope):
        """The parameters of a closure do not outlive it."""
        text, inner = super().statement(scope)
        declared = text.replace(":", " ").split()[1] if text.startswith(("var", "let")) else None
        visible = {declared}.union(*scope.values())
        return text, {
            kind: tuple(n for n in names if n in visible) for kind, names in inner.items()
        }

    def array(self, scope, size):
        table = PIPELINES if size > 0 else ARRAYS
        return self.fill(self.template(table, [], scope), scope, size - 1)[0]

    def expand(self, kind, scope, inner, size):
        if kind == "v":
            return self.array(scope, self.random.randint(min(size, 1), size) if size > 0 else 0)
        if kind == "n":
            return self.random.choice(LENGTHS)
        if kind == "s":
            return self.fill(self.template(SUMMARIES, [], scope), scope, size)[0]
        if kind == "f":
            declared = inner["real"][len(scope["real"]) :]
            formula = self.random.choice(FORMULAS)
            formula = formula.replace("<p>", declared[0]).replace("<q>", declared[-1])
            return self.fill(formula, scope, 0)[0]
        return super().expand(kind, scope, inner, min(size, 1) if kind == "e" else size)


def generate(random, name):
    generator = PipelineGenerator(random, False, random.randint(2, 6))
    scope = {"real": ("x", "y"), "list": ("u", "w"), "matrix": ("m",), "vector": ("z",)}
    lines = [
        f"func {name}(_ x: Real, _ y: Real, _ a: [Real]) -> Real {{",
        "var x = x, y = y, tally = y",
        f"var u = ramp(a, {random.choice(LENGTHS[:2])}), w = ramp([x, y], a.count * 5)",
        "var m = table(w + u, width: a.count + 2), z = Vector(values: u)",
    ]
    while generator.budget > 0:
        line, scope = generator.statement(scope)
        lines.append(line)
    terms = [generator.fill("<s>", scope, 1)[0] for _ in range(2)]
    lines += ["var result: Real = x * tally", *(f"result += sin({term})" for term in terms)]
    return "\n".join([*lines, "return result", "}", ""])
