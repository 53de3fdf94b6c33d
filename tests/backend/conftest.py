from dataclasses import dataclass
from functools import cache

import pytest
from xdsl.context import Context
from xdsl.dialects import func, get_all_dialects
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, ModuleOp, StringAttr, VectorType

from silad.lowering.abi.shapes import Array, Buffer, Field, Scalar, Signature
from silad.lowering.llvm.emit.options import Options
from silad.lowering.native.compile import prepare_program
from silad.lowering.native.jit.program import Entry, NativeProgram
from silad.mlir_dialects.text.reader import parse_mlir
from silad.universe import UNIVERSE


def shape_of(type):
    if isinstance(type, MemRefType | VectorType):
        extents = tuple(None if size == DYNAMIC_INDEX else size for size in type.get_shape())
        kind = "memref" if isinstance(type, MemRefType) else "vector"
        return Buffer(kind, shape_of(type.element_type), extents)
    return Array(Scalar("f64")) if type.name == "rt.ref" else Scalar(str(type))


@dataclass
class Compiled:
    program: NativeProgram

    def __getattr__(self, name):
        return self.program.function(name)


class Backend:
    @staticmethod
    @cache
    def context() -> Context:
        context = Context()
        for name, factory in (get_all_dialects() | UNIVERSE.all_dialects).items():
            context.register_dialect(name, factory)
        return context

    def parse(self, text: str) -> ModuleOp:
        return parse_mlir(self.context(), text, "test.mlir")

    def signature(self, function: func.FuncOp) -> Signature:
        type = function.function_type
        parameters = tuple(Field(f"a{i}", shape_of(t)) for i, t in enumerate(type.inputs))
        return Signature(parameters, tuple(map(shape_of, type.outputs)))

    def compile(self, source, signatures=None, check_leaks=True, **options) -> Compiled:
        """Every public function, with a signature read from its type unless one is given."""
        module = self.parse(source) if isinstance(source, str) else source
        entries = {}
        for op in module.ops:
            if isinstance(op, func.FuncOp) and op.sym_visibility != StringAttr("private"):
                signature = (signatures or {}).get(op.sym_name.data) or self.signature(op)
                written = {
                    index
                    for index, attributes in enumerate(op.arg_attrs or ())
                    if "test.written" in attributes.data
                }
                entries[op.sym_name.data] = Entry(signature, frozenset(written))
        options = Options(check_leaks=check_leaks, **options)
        return Compiled(prepare_program(module, entries, options)())


@pytest.fixture(scope="session")
def backend() -> Backend:
    return Backend()
