"""Prints a kernel in the `scf`, `memref`, `arith` and `math` dialects."""

import ast
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

from benchmarks.loops import RANKS, definition, indices_of, parameters, range_of

# The op for integers, then that for floats.
OPERATORS = {
    ast.Add: ("addi", "addf"),
    ast.Sub: ("subi", "subf"),
    ast.Mult: ("muli", "mulf"),
    ast.Div: (None, "divf"),
    ast.FloorDiv: ("divsi", None),
    ast.Mod: ("remsi", None),
    ast.Lt: ("cmpi slt,", "cmpf olt,"),
    ast.LtE: ("cmpi sle,", "cmpf ole,"),
    ast.Gt: ("cmpi sgt,", "cmpf ogt,"),
    ast.GtE: ("cmpi sge,", "cmpf oge,"),
    ast.NotEq: ("cmpi ne,", "cmpf une,"),
    "max": ("maxsi", "maxnumf"),
    "min": ("minsi", "minnumf"),
}


class Value(NamedTuple):
    name: str
    type: str


def names(values: list[Value]) -> str:
    return ", ".join(value.name for value in values)


def types(values: list[Value]) -> str:
    return ", ".join(value.type for value in values)


class Printer(ast.NodeVisitor):
    def __init__(self, real: str):
        self.real = real
        self.lines: list[str] = []
        self.numbers = count()
        self.scope: dict[str, Value] = {}
        self.buffers: list[Value] = []

    def generic_visit(self, node):
        raise SyntaxError(f"not in the subset for kernels: {ast.unparse(node)}")

    def array(self, rank: int) -> str:
        return f"memref<{'?x' * rank}{self.real}>"

    def fresh(self, type: str) -> Value:
        return Value(f"%v{next(self.numbers)}", type)

    def op(self, text: str, type: str, signature: str | None = None) -> Value:
        result = self.fresh(type)
        self.lines.append(f"{result.name} = {text} : {signature or type}")
        return result

    def binary(self, operator, left: Value, right: Value, type: str | None = None) -> Value:
        name = OPERATORS[operator][left.type == self.real]
        return self.op(f"arith.{name} {names([left, right])}", type or left.type, left.type)

    def cell(self, node: ast.Subscript) -> tuple[str, str]:
        array = self.visit(node.value)
        return f"{array.name}[{names([self.visit(i) for i in indices_of(node)])}]", array.type

    def visit_Name(self, node):
        return self.scope[node.id]

    def visit_Constant(self, node):
        if isinstance(node.value, int):
            return self.op(f"arith.constant {node.value}", "index")
        return self.op(f"arith.constant {node.value:.17e}", self.real)

    def visit_BinOp(self, node):
        return self.binary(type(node.op), self.visit(node.left), self.visit(node.right))

    def visit_UnaryOp(self, node):
        return self.op(f"arith.negf {self.visit(node.operand).name}", self.real)

    def visit_Compare(self, node):
        left, right = self.visit(node.left), self.visit(node.comparators[0])
        return self.binary(type(node.ops[0]), left, right, "i1")

    def visit_IfExp(self, node):
        operands = [self.visit(part) for part in (node.test, node.body, node.orelse)]
        return self.op(f"arith.select {names(operands)}", operands[1].type)

    def visit_Subscript(self, node):
        if isinstance(node.value, ast.Attribute):
            array, axis = self.visit(node.value.value), self.visit(node.slice)
            return self.op(f"memref.dim {names([array, axis])}", "index", array.type)
        cell, array = self.cell(node)
        return self.op(f"memref.load {cell}", self.real, array)

    def visit_Call(self, node):
        function, operands = node.func.id, [self.visit(argument) for argument in node.args]
        if function in OPERATORS:
            return self.binary(function, *operands)
        if function == "zeros":
            return self.zeros(operands)
        if function == "float":
            whole = self.op(f"arith.index_cast {names(operands)}", "i64", "index to i64")
            return self.op(f"arith.sitofp {whole.name}", self.real, f"i64 to {self.real}")
        return self.op(f"math.{function} {names(operands)}", self.real)

    def zeros(self, extents: list[Value]) -> Value:
        buffer = self.op(f"memref.alloc({names(extents)})", self.array(len(extents)))
        self.buffers.append(buffer)
        start, step, zero = (self.visit(ast.Constant(number)) for number in (0, 1, 0.0))
        counters = [self.fresh("index") for _ in extents]
        for counter, extent in zip(counters, extents):
            self.lines.append(
                f"scf.for {counter.name} = {start.name} to {extent.name} step {step.name} {{"
            )
        self.lines.append(
            f"memref.store {zero.name}, {buffer.name}[{names(counters)}] : {buffer.type}"
        )
        self.lines += ["}"] * len(extents)
        return buffer

    def assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.scope[target.id] = value
        else:
            cell, array = self.cell(target)
            self.lines.append(f"memref.store {value.name}, {cell} : {array}")

    def visit_Assign(self, node):
        (target,) = node.targets
        self.assign(target, self.visit(node.value))

    def visit_AugAssign(self, node):
        self.assign(node.target, self.visit(ast.BinOp(node.target, node.op, node.value)))

    def changed_by(self, node: ast.stmt) -> list[str]:
        stored = {
            name.id
            for name in ast.walk(node)
            if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store)
        }
        return [name for name in self.scope if name in stored]

    def region(self, body: list[ast.stmt], bound: dict[str, Value], yielded: list[str]) -> None:
        outer = self.scope, self.buffers
        self.scope, self.buffers = self.scope | bound, []
        for statement in body:
            self.visit(statement)
        self.free()
        values = [self.scope[name] for name in yielded]
        self.lines.append(f"scf.yield {names(values)} : {types(values)}" if values else "scf.yield")
        self.lines.append("}")
        self.scope, self.buffers = outer

    def open(self, text: str, changed: list[str]) -> dict[str, Value]:
        """Starts an op with regions, and gives its results."""
        results = [self.fresh(self.scope[name].type) for name in changed]
        head = f"{names(results)} = {text} -> ({types(results)})" if results else text
        self.lines.append(head + " {")
        return dict(zip(changed, results))

    def visit_For(self, node):
        start, stop, step = (self.visit(bound).name for bound in range_of(node))
        counter, changed = self.fresh("index"), self.changed_by(node)
        carried = {name: self.fresh(self.scope[name].type) for name in changed}
        text = f"scf.for {counter.name} = {start} to {stop} step {step}"
        if changed:
            pairs = (f"{carried[name].name} = {self.scope[name].name}" for name in changed)
            text += f" iter_args({', '.join(pairs)})"
        results = self.open(text, changed)
        self.region(node.body, carried | {node.target.id: counter}, changed)
        self.scope |= results

    def visit_If(self, node):
        changed = self.changed_by(node)
        results = self.open(f"scf.if {self.visit(node.test).name}", changed)
        self.region(node.body, {}, changed)
        self.lines[-1] += " else {"
        self.region(node.orelse, {}, changed)
        self.scope |= results

    def free(self) -> None:
        self.lines += [f"memref.dealloc {name} : {type}" for name, type in self.buffers]

    def visit_Return(self, node):
        result = self.visit(node.value)
        self.free()
        self.lines.append(f"func.return {result.name} : {result.type}")


def to_mlir(kernel: Callable, real: str = "f64") -> str:
    function, printer = definition(kernel), Printer(real)
    known = {"int": "index", "float": real} | {k: printer.array(r) for k, r in RANKS.items()}
    for name, kind in parameters(function).items():
        printer.scope[name] = Value(f"%{name}", known[kind])
    signature = ", ".join(f"{name}: {type}" for name, type in printer.scope.values())
    for statement in function.body:
        printer.visit(statement)
    head = f"func.func @{function.name}({signature}) -> {real} {{"
    return "\n".join([head, *printer.lines, "}\n"])
