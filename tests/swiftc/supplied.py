"""`python -m tests.swiftc.supplied` makes the early order's `derivatives.sil` from its Swift."""

import subprocess

from xdsl.dialects.builtin import ModuleOp, StringAttr

from sil_dialect.ops.symbols import FuncOp
from sil_dialect.text.module_printer import print_sil
from sil_dialect.text.reader import read_sil
from sil_dialect.types.attributes import Words
from silad.passes.sil.definite_init import resolve_initialization
from silad.passes.sil.differentiation.library.supplied import SIL_FILE

HEADER = "// Made from derivatives.swift by `python -m tests.swiftc.supplied`.\n\n"


def fit_for_any_stage(function):
    """Drops what only diagnostics read, and canonical SIL must not have."""
    for op in list(function.body.walk()):
        if op.name == "sil.move_value":
            op.result.replace_all_uses_with(op.operand)
        if op.name in ("sil.debug_value", "sil.extend_lifetime", "sil.move_value"):
            op.parent.erase_op(op)
        elif op.name == "sil.convert_escape_to_noescape":
            raise ValueError(f"{function.sym_name.data} passes a closure, as `||` and `??` do")
        elif op.name == "sil.begin_access":
            op.flag_words = Words(tuple(sorted({*op.flags, "static"} - {"unknown"})))


def generate():
    command = ["swiftc", "-frontend", "-emit-silgen", "-parse-as-library", "-O"]
    command += ["-module-name", "silad_derivatives", "derivatives.swift"]
    module = read_sil(subprocess.check_output(command, cwd=SIL_FILE.parent, text=True), lazy=False)
    functions = [op for op in module.ops if isinstance(op, FuncOp)]
    for function in functions:
        if function.is_declaration:
            # The module that gets a copy need not import Glibc.
            function.flags = [flag for flag in function.flags if not flag.startswith("clang ")]
            continue
        resolve_initialization(function)
        fit_for_any_stage(function)
        # Any module may hold a copy, and its inlinable code may refer to it.
        function.linkage = StringAttr("shared")
        function.flags = dict.fromkeys(("serialized", *function.flags))
    return HEADER + print_sil(ModuleOp([function.clone() for function in functions]))


if __name__ == "__main__":
    SIL_FILE.write_text(generate(), "utf-8")
