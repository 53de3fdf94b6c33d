"""
Calls from other dialects into SIL.

A `func.call` can only name a `func.func`, so it goes through a declaration that stands for the SIL
function: `func.func private @f(f64) -> f64 attributes {sil.function = @swift_symbol}`.
"""

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Block

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter

_STANDS_FOR = "sil.function"


def imported_symbol(function: func.FuncOp) -> str | None:
    symbol = function.attributes.get(_STANDS_FOR)
    if function.is_declaration and isinstance(symbol, SymbolRefAttr):
        return symbol.string_value()
    return None


def bind_imports(module: ModuleOp) -> None:
    """Once the SIL functions are core functions, gives each declaration a body that calls one."""
    functions = {op.sym_name.data: op for op in module.ops if isinstance(op, func.FuncOp)}
    for declaration in functions.values():
        if (symbol := imported_symbol(declaration)) is None:
            continue
        type = declaration.function_type
        if symbol not in functions:
            raise compile_error(declaration, f"there is no SIL function '{symbol}' with a body")
        if (actual := functions[symbol].function_type) != type:
            raise compile_error(declaration, f"'{symbol}' has the type {actual}, not {type}")
        emit = Emitter(Block(arg_types=type.inputs.data), None, declaration.location)
        call = emit.insert(func.CallOp(symbol, emit.block.args, type.outputs.data))
        emit.insert(func.ReturnOp(*call.results))
        declaration.body.add_block(emit.block)
        del declaration.attributes[_STANDS_FOR]
