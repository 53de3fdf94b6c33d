"""How `xdsl-opt` ends on a fault. `tests/filecheck/errors` has the form of the usual ones."""

import os
import pickle
import subprocess
import sys
from dataclasses import dataclass

import pytest
from xdsl.dialects import func
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import PassFailedException, VerifyException
from xdsl.xdsl_opt_main import xDSLOptMain

import silad
from ad_dialect.diagnostics import MOST_ERRORS
from silad.passes.sil.combine import CombinePass

SOUND = "func.func @f(%x: f64) -> f64 {\n  return %x : f64\n}\n"
MISTYPED = SOUND.replace("-> f64", "-> f32")


def sil(line: str, name: str = "f") -> str:
    return f"sil @{name} : $@convention(thin) (Int) -> Double {{\nbb0(%0 : $Int):\n{line}\n}}\n"


@dataclass(frozen=True)
class Foreign(ModulePass):
    name = "foreign"
    does: str

    def apply(self, ctx, op):
        last = next(each for each in op.walk() if isinstance(each, func.ReturnOp))
        if self.does == "refuse":
            last.emit_error("it will not do", PassFailedException("it will not do"))
        if self.does == "crash":
            raise KeyError("lost")
        last.operands = ()


class Tool(xDSLOptMain):
    def register_all_passes(self):
        super().register_all_passes()
        self.register_pass("foreign", lambda: Foreign)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(name: str, text: str, *options: str) -> None:
    with open(name, "wb") as file:
        file.write(text.encode())
    Tool(args=[name, *options]).run()


def failure(name: str, text: str, *options: str) -> list[str]:
    with pytest.raises(SystemExit) as caught:
        run(name, text, *options)
    assert isinstance(caught.value.code, str)
    return caught.value.code.split("\n")


@pytest.mark.parametrize(
    ("name", "text"),
    [("f.sil", "sil @f : Int\n"), ("f.sil", sil("  return %0")), ("f.mlir", "  ad.nothing\n")],
)
def test_line_ends_and_a_byte_order_mark_change_nothing(name, text):
    assert failure(name, "\ufeff" + text.replace("\n", "\r\n")) == failure(name, text)


def test_the_caret_stands_under_its_character():
    line = '\t%1 = string_literal utf8 "世界 e\u0301ß" ?'
    first, shown, caret = failure("f.sil", sil(line))
    assert first.startswith(f"f.sil:3:{len(line)}: error: ")
    assert (shown, caret) == (line, "\t" + " " * len('%1 = string_literal utf8 "WWWW es" ') + "^")


def test_a_long_line_is_cut():
    _, shown, caret = failure("f.sil", sil(f'%1 = string_literal utf8 "{"a" * 9000}" {"?" * 9000}'))
    assert shown == f'...{"a" * 98}" {"?" * 100}...'
    assert caret.index("^") == shown.index("?")


def test_the_swift_line_is_shown_while_its_file_is_there(folder):
    text = sil('return %0, loc "f.swift":2:13')
    gone = failure("f.sil", text)
    assert gone[0].endswith("expected $Double (from f.swift:2:13)")
    assert len(gone) == 3
    (folder / "f.swift").write_text("\n/*größe */return x\n", "utf-8")
    assert failure("f.sil", text) == [*gone, "/*größe */return x", "          ^"]


@pytest.mark.parametrize("line", ["return %0", "misspelt"])
def test_each_function_has_its_error_up_to_a_limit(line):
    lines = failure("f.sil", "".join(sil(line, f"f{i}") for i in range(2 * MOST_ERRORS)))
    places = [line.partition(": error: ")[0] for line in lines[:-1:3]]
    assert places == [f"f.sil:{4 * i + 3}:1" for i in range(MOST_ERRORS)]
    assert lines[-1] == f"note: nothing is checked after {MOST_ERRORS} errors"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-p sil-combine,sil-combin", "there is no pass 'sil-combin'"),
        ("-p ad-simplify{last=true}", "'ad-simplify' has no option 'last'; it has final"),
        ("-p ad-simplify{final=2}", "the option 'final' of 'ad-simplify' takes true or false"),
        ("-t sil{wide}", "'sil' has no option 'wide'; it has none"),
        ("-t sil{", "expected argument name, at column 5 of -t 'sil{'"),
        ("-f sil}", "expected a comma or pass arguments, at column 4 of -f 'sil}'"),
        ("-p cse,sil-combine{", "expected argument name, at column 17 of -p 'cse,sil-combine{'"),
    ],
)
def test_a_wrong_option(options, message):
    assert failure("f.mlir", SOUND, *options.split()) == [f"error: {message}"]


def test_sil_that_is_taken_for_mlir():
    lines = failure("f.mlir", sil("  unreachable"), "-t", "sil")
    assert lines[0] == "f.mlir:1:1: error: this is SIL, which is read with -f sil"


def test_a_fault_of_a_whole_chunk_is_at_its_start():
    text = sil("unreachable", "g") + "// -----\n" + sil("unreachable")
    first, *_ = failure("f.sil", text, "--split-input-file", "-p", 'sil-to-core{functions="g"}')
    assert first == "f.sil:5:1: error: there is no SIL function 'g'"


def test_an_empty_chunk_is_no_fault(capsys):
    run("f.mlir", f"{SOUND}// -----\n", "--split-input-file", "-f", "ad-mlir")
    assert capsys.readouterr().out.count("builtin.module") == 2


IF = "%y = scf.if %c -> (f64) { scf.yield %x : f64 }"
WHILE = "%y = scf.while (%a = %x) : (f64) -> f64 {{scf.condition(%c) {} }} do {{ ^d(%b: f64): {} }}"


@pytest.mark.parametrize(
    ("line", "given"),
    [
        (IF, ""),
        (f"{IF} else {{ }}", ""),
        (f"{IF} else {{ scf.yield %c : i1 }}", "i1"),
        (WHILE.format("%c : i1", "scf.yield %b : f64"), "i1"),
        (WHILE.format("%a : f64", "scf.yield"), ""),
        ("cf.br ^a(%c : i1) ^a(%b: f64):", "i1"),
        ("cf.cond_br %c, ^a(%x, %x : f64, f64), ^a ^a(%b: f64):", "f64, f64"),
    ],
)
def test_values_fit_where_they_are_handed(line, given):
    text = f"func.func @f(%c: i1, %x: f64) {{\n{line}\nreturn }}"
    first, *_ = failure("f.mlir", text, "-fad-mlir")
    assert first.startswith("f.mlir:2:1: error: invalid ")
    assert first.endswith(f"takes (f64), but is given ({given})")


def test_a_value_from_outside_a_function_is_blamed_where_it_is_used():
    text = "%c = arith.constant 1.0 : f64\n" + SOUND.replace("return %x", "return %c")
    assert failure("f.mlir", text, "-fad-mlir")[0].startswith("f.mlir:3:3: error: operand 0 is not")


def test_a_bundle_names_types_as_sil_does():
    bundle = "%1 = differentiable_function [parameters 0] [results 0] %0\nunreachable"
    assert failure("f.sil", sil(bundle))[0].endswith("function, not $Int")


def test_a_target_refuses_at_its_line(capsys):
    lines = failure("f.mlir", SOUND, "-t", "sil")
    assert lines[0] == "f.mlir:1:1: error: func.func cannot be written as SIL"
    run("f.mlir", SOUND, "-t", "sil", "--verify-diagnostics")
    assert capsys.readouterr().out.splitlines() == lines


def test_output_is_written_only_by_a_run_that_succeeds(folder):
    failure("f.mlir", f"{SOUND}// -----\n{MISTYPED}", "-fad-mlir", "--split-input-file", "-oout")
    assert not (folder / "out").exists()
    run("f.mlir", SOUND, "-fad-mlir", "-o", "f.mlir")
    assert (folder / "f.mlir").read_text().startswith("builtin.module {\n  func.func @f")
    lines = failure("f.mlir", SOUND, "-fad-mlir", "-o", "absent/out")
    assert lines == ["absent/out: error: No such file or directory"]


def test_passes_of_another_package():
    options = "f.mlir", SOUND, "-f", "ad-mlir", "-p"
    assert failure(*options, "foreign{does=refuse}") == [
        *("f.mlir:2:3: error: it will not do", "  return %x : f64", "  ^"),
        "note: in the pass 'foreign'",
    ]
    first, *_, last = failure(*options, "foreign{does=damage}")
    assert first.startswith("f.mlir:2:3: error: invalid func.return")
    assert last == "note: after the pass 'foreign'"
    with pytest.raises(KeyError):
        run(*options, "foreign{does=crash}")


def test_a_crash_of_ours_is_no_expected_diagnostic(monkeypatch):
    monkeypatch.setattr(CombinePass, "apply", lambda *_: {}["lost"])
    assert failure("f.mlir", SOUND, "-p", "sil-combine", "--verify-diagnostics") == [
        "f.mlir: error: internal error: KeyError: 'lost'",
        "note: in the pass 'sil-combine'",
    ]


@pytest.mark.parametrize("dev_mode", ["", "1"])
def test_the_traceback_of_a_crash_is_for_dev_mode(dev_mode):
    """In a process of its own, as Python reads the variable when it starts."""
    script = (
        "from silad.passes.sil.combine import CombinePass\n"
        "from xdsl.tools.xdsl_opt import main\n"
        "CombinePass.apply = lambda *_: {}['lost']\n"
        "main()"
    )
    command = [sys.executable, "-c", script, "-p", "sil-combine"]
    environment = os.environ | {"PYTHONDEVMODE": dev_mode}
    done = subprocess.run(command, input=SOUND, env=environment, text=True, capture_output=True)
    assert done.returncode == 1
    assert "KeyError: 'lost'" in done.stderr
    assert ("Traceback" in done.stderr) == bool(dev_mode)


def test_a_run_without_anything_of_ours_fails_as_xdsl_does():
    with pytest.raises(VerifyException):
        run("f.mlir", f"// ad.gradient\n{MISTYPED}", "-p", "cse")
    with pytest.raises(ValueError, match="Unrecognized passes"):
        run("f.mlir", SOUND, "-p", "nothing")


def test_in_python_an_error_has_no_source_lines():
    with pytest.raises(silad.CompileError) as caught:
        silad.loads(MISTYPED + MISTYPED.replace("@f", "@g"), language="mlir")["f"](1.0)
    lines = str(pickle.loads(pickle.dumps(caught.value))).split("\n")
    assert [line.partition(" error: ")[0] for line in lines] == ["<string>:2:3:", "<string>:5:3:"]
