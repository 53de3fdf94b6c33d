"""Prints a kernel as C++ that needs no header. An array is a pointer followed by its extents."""

import ast
from collections.abc import Callable

from benchmarks.loops import RANKS, definition, indices_of, parameters, range_of

PRELUDE = """#ifdef __clang__
#define SIMD
#else
#define SIMD __attribute__((simd))
#endif
extern "C" {
double exp(double) noexcept SIMD, log(double) noexcept SIMD;
double sin(double) noexcept SIMD, cos(double) noexcept SIMD;
double tanh(double) noexcept SIMD, sqrt(double) noexcept;
void *calloc(unsigned long, unsigned long) noexcept;
void free(void *) noexcept;
}
static inline double max(double a, double b) { return __builtin_fmax(a, b); }
static inline double min(double a, double b) { return __builtin_fmin(a, b); }
"""
SYMBOLS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "/",
    ast.Mod: "%",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.NotEq: "!=",
}


class Printer(ast.NodeVisitor):
    def __init__(self, declared: set[str]):
        self.declared = declared
        self.buffers: list[str] = []

    def generic_visit(self, node):
        raise SyntaxError(f"not in the subset for kernels: {ast.unparse(node)}")

    def visit_Name(self, node):
        return node.id

    def visit_Constant(self, node):
        return f"{node.value}L" if isinstance(node.value, int) else repr(node.value)

    def visit_BinOp(self, node):
        return f"({self.visit(node.left)} {SYMBOLS[type(node.op)]} {self.visit(node.right)})"

    def visit_UnaryOp(self, node):
        return f"(-{self.visit(node.operand)})"

    def visit_Compare(self, node):
        return self.visit(ast.BinOp(node.left, node.ops[0], node.comparators[0]))

    def visit_IfExp(self, node):
        return f"({self.visit(node.test)} ? {self.visit(node.body)} : {self.visit(node.orelse)})"

    def visit_Subscript(self, node):
        if isinstance(node.value, ast.Attribute):
            return f"{node.value.value.id}_{node.slice.value}"
        array, (*row, column) = node.value.id, map(self.visit, indices_of(node))
        return f"{array}[{''.join(f'{index} * {array}_1 + ' for index in row)}{column}]"

    def visit_Call(self, node):
        name = "double" if node.func.id == "float" else node.func.id
        return f"{name}({', '.join(map(self.visit, node.args))})"

    def visit_Assign(self, node):
        (target,) = node.targets
        if isinstance(node.value, ast.Call) and node.value.func.id == "zeros":
            return self.zeros(target.id, [self.visit(extent) for extent in node.value.args])
        is_new = isinstance(target, ast.Name) and target.id not in self.declared
        self.declared |= {target.id} if is_new else set()
        return f"{'auto ' * is_new}{self.visit(target)} = {self.visit(node.value)};"

    def zeros(self, name: str, extents: list[str]) -> str:
        self.buffers.append(name)
        sizes = "".join(f"long {name}_{axis} = {extent}; " for axis, extent in enumerate(extents))
        return f"{sizes}double *{name} = (double *)calloc({' * '.join(extents)}, 8);"

    def visit_AugAssign(self, node):
        return f"{self.visit(node.target)} {SYMBOLS[type(node.op)]}= {self.visit(node.value)};"

    def block(self, statements: list[ast.stmt]) -> str:
        inner = Printer(set(self.declared))
        return "\n".join(["{", *map(inner.visit, statements), inner.frees() + "}"])

    def frees(self) -> str:
        text = "".join(f"free({name}); " for name in self.buffers)
        self.buffers.clear()
        return text

    def visit_For(self, node):
        k, (start, stop, step) = node.target.id, map(self.visit, range_of(node))
        return f"for (long {k} = {start}; {k} < {stop}; {k} += {step}) {self.block(node.body)}"

    def visit_If(self, node):
        return f"if {self.visit(node.test)} {self.block(node.body)} else {self.block(node.orelse)}"

    def visit_Return(self, node):
        return f"double returned = {self.visit(node.value)}; {self.frees()}return returned;"


def to_c(kernel: Callable) -> str:
    function, declarations = definition(kernel), []
    for name, kind in parameters(function).items():
        if kind in RANKS:
            declarations.append(f"const double *__restrict {name}")
            declarations += [f"long {name}_{axis}" for axis in range(RANKS[kind])]
        else:
            declarations.append(f"{'long' if kind == 'int' else 'double'} {name}")
    body = Printer(set(parameters(function))).block(function.body)
    return f'{PRELUDE}extern "C" double kernel({", ".join(declarations)}) {body}\n'
