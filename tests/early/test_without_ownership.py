"""SIL without `[ossa]`, and builtins. The oracles are closed forms and finite differences."""

import math
import re
from pathlib import Path

import pytest

import silad
from sil_dialect.text.reader import read_sil
from silad.passes.sil.differentiation.transform import differentiate_sil
from tests.marks import needs_swiftc
from tests.swiftc.pipeline import FRONTEND, differentiated, output_of

HAND_WRITTEN = Path(__file__).with_name("without_ownership.sil").read_text()
TYPE = "$@convention(thin) (Double, Double) -> Double"
MODF = "$@convention(c) (Double, Builtin.RawPointer) -> Double"
POINTS = [(1.25, 0.75), (0.5, 1.625), (-0.75, 2.5)]

BODIES = {
    "looping": lambda x, y: x * y * y,
    "selecting": lambda x, y: x if x < 0 else y if x < 1 else x * y,
    "choosing": lambda x, y: min(x * y, y),
    "storing": lambda x, y: math.sin(x * x / y),
    "narrowing": lambda x, y: x * y,
}
BUNDLES = [
    "releasing_bundle",
    "releasing_original",
    "releasing_twice",
    "currying",
    "not_escaping",
    "transposing",
    "releasing_by_path",
    "releasing_each_round",
    "not_escaping_with_ownership",
    "of_c_function",
]
OPERATIONS = {
    "fadd(x, y)": lambda x, y: x + y,
    "fsub(x, y)": lambda x, y: x - y,
    "fdiv(x, y)": lambda x, y: x / y,
    "frem(y, x)": lambda x, y: math.fmod(y, x),
    "fneg(x)": lambda x, y: -x,
    "int_fabs(x)": lambda x, y: abs(x),
    "int_copysign(y, x)": lambda x, y: math.copysign(y, x),
    "int_floor(y)": lambda x, y: math.floor(y),
    "int_fma(x, y, x)": lambda x, y: x * y + x,
    "int_maxnum(x, y)": max,
    "int_minnum(x, y)": min,
    "int_sqrt(y)": lambda x, y: math.sqrt(y),
    "int_cos(x)": lambda x, y: math.cos(x),
    "int_log2(y)": lambda x, y: math.log2(y),
    "int_pow(y, x)": lambda x, y: y**x,
    "@tanh(x)": lambda x, y: math.tanh(x),
    "@atan2(x, y)": math.atan2,
    "@remainder(y, x)": lambda x, y: math.remainder(y, x),
    "@sqrt(y)": lambda x, y: math.sqrt(y),
}


def function_of(name: str, call: str, bits: int = 64) -> str:
    """A function of two Doubles that is one builtin or C function, at this width."""
    operation, operands = call.removesuffix(")").split("(")
    float_, wrapper = f"FPIEEE{bits}", "Double" if bits == 64 else "Float"
    declaration, lines = "", []
    for v in "xy":
        lines.append(f"%{v}64 = struct_extract %{v}, #Double._value")
        lines.append(f'%{v}32 = builtin "fptrunc_FPIEEE64_FPIEEE32"(%{v}64) : $Builtin.FPIEEE32')
        lines.append(f"%{v}_number = struct ${wrapper} (%{v}{bits})")
    if operation.startswith("@"):
        symbol = operation + ("" if bits == 64 else "f")
        type = f"$@convention(c) ({re.sub('[xy]', wrapper, operands)}) -> {wrapper}"
        declaration = f"sil {symbol} : {type}"
        lines.append(f"%callee = function_ref {symbol} : {type}")
        operands = re.sub("([xy])", r"%\1_number", operands)
        lines.append(f"%number = apply %callee({operands}) : {type}")
        lines.append(f"%r{bits} = struct_extract %number, #{wrapper}._value")
    else:
        operands = re.sub("([xy])", rf"%\g<1>{bits}", operands)
        lines.append(f'%r{bits} = builtin "{operation}_{float_}"({operands}) : $Builtin.{float_}')
    if bits == 32:
        lines.append('%r64 = builtin "fpext_FPIEEE32_FPIEEE64"(%r32) : $Builtin.FPIEEE64')
    lines += ["%r = struct $Double (%r64)", "return %r"]
    body = "\n  ".join(lines)
    return (
        f"{declaration}\nsil @{name} : {TYPE} {{\nbb0(%x : $Double, %y : $Double):\n  {body}\n}}\n"
    )


def witness_of(name: str) -> str:
    indices = "[reverse] [parameters 0 1] [results 0]"
    return f"sil_differentiability_witness {indices} @{name} : {TYPE} {{\n}}\n"


def name_of(call: str, bits: int) -> str:
    return f"{call.split('(')[0].replace('@', 'c_')}_{bits}"


WIDTHS = [(call, bits) for call in OPERATIONS for bits in (32, 64)]
FUNCTIONS = BODIES | {name_of(call, bits): OPERATIONS[call] for call, bits in WIDTHS}
SOURCE = HAND_WRITTEN + "".join(function_of(name_of(*each), *each) for each in WIDTHS)


def expected(name: str, x: float, y: float):
    f, step = FUNCTIONS[name], 1e-6
    dx = (f(x + step, y) - f(x - step, y)) / (2 * step)
    dy = (f(x, y + step) - f(x, y - step)) / (2 * step)
    return pytest.approx([f(x, y), dx, dy, dx + 2 * dy], rel=1e-5, abs=1e-7)


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    path = tmp_path_factory.mktemp("plain") / "plain.sil"
    path.write_text(SOURCE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SILAD_CHECK_LEAKS", "1")
        yield silad.load(path, order="early")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_both_modes(module, name: str):
    gradient = silad.value_and_grad(module[name], argnums=(0, 1))
    for x, y in POINTS:
        value, slopes = gradient(x, y)
        _, tangent = silad.jvp(module[name], (x, y), (1.0, 2.0))
        assert [value, *slopes, tangent] == expected(name, x, y)


@pytest.mark.parametrize("name", BUNDLES)
def test_bundles_leave_nothing_allocated(module, name: str):
    assert module[name](3.0, 5.0) == 15.0


@pytest.mark.parametrize(
    ("name", "point", "slopes"),
    [
        ("int_fabs_64", (0.0, 1.0), (0, 0)),
        ("int_maxnum_64", (2.0, 2.0), (0.5, 0.5)),
        ("int_maxnum_64", (math.nan, 2.0), (0, 1)),
        ("int_minnum_64", (2.0, math.nan), (1, 0)),
    ],
)
def test_ties_and_nan(module, name: str, point, slopes):
    assert silad.grad(module[name], argnums=(0, 1))(*point) == slopes


DRIVER = """
import Glibc
typealias D = Double
func show(_ vjp: (D, D) -> (D, (D) -> (D, D)), _ jvp: (D, D) -> (D, (D, D) -> D)) {
  for (x, y) in POINTS {
    let (value, pullback) = vjp(x, y)
    print(value, pullback(1).0, pullback(1).1, jvp(x, y).1(1, 2))
  }
}
func leaks(_ f: (D, D) -> D) {
  let before = mallinfo2().uordblks
  for _ in 0..<10_000 { precondition(f(3, 5) == 15) }
  print(mallinfo2().uordblks - before > 10_000)
}
"""


@needs_swiftc
@pytest.mark.parametrize("stage", ["raw", "canonical"])
def test_swiftc_verifies_links_and_agrees(stage: str, tmp_path, monkeypatch):
    source, done, driver = (tmp_path / name for name in ("in.sil", "out.sil", "main.swift"))
    witnesses = "".join(map(witness_of, FUNCTIONS))
    source.write_text(SOURCE.replace("sil_stage raw", f"sil_stage {stage}") + witnesses)
    done.write_text(differentiated(source))
    lines = [DRIVER.replace("POINTS", str(POINTS))]
    for name in FUNCTIONS:
        lines += [
            f'@_silgen_name("{name}TJrSSpSr") func r_{name}(_: D, _: D) -> (D, (D) -> (D, D))',
            f'@_silgen_name("{name}TJfSSpSr") func f_{name}(_: D, _: D) -> (D, (D, D) -> D)',
            f"show(r_{name}, f_{name})",
        ]
    for name in BUNDLES:
        lines += [f'@_silgen_name("{name}") func {name}(_: D, _: D) -> D', f"leaks({name})"]
    driver.write_text("\n".join(lines))
    compiled, binary = tmp_path / "out.o", tmp_path / "main"
    flags = ["-c", "-sil-verify-all", "-parse-as-library", "-module-name", "plain"]
    output_of(*FRONTEND, *flags, done, "-o", compiled)
    (tmp_path / "malloc.h").write_text("#include <malloc.h>\n")
    output_of(
        "swiftc", "-import-objc-header", tmp_path / "malloc.h", driver, compiled, "-o", binary
    )
    monkeypatch.setenv("MALLOC_PERTURB_", "165")
    printed = iter(output_of(binary).splitlines())
    for name in FUNCTIONS:
        for point in POINTS:
            assert list(map(float, next(printed).split())) == expected(name, *point), name
    assert dict(zip(BUNDLES, printed)) == dict.fromkeys(BUNDLES, "false")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('%r64 = builtin "int_exp10_FPIEEE64"(%x64) : $Builtin.FPIEEE64', "'int_exp10_FPIEEE64'"),
        (
            '%bits = builtin "bitcast_FPIEEE64_Int64"(%x64) : $Builtin.Int64\n'
            '%r64 = builtin "bitcast_Int64_FPIEEE64"(%bits) : $Builtin.FPIEEE64',
            "read as bits",
        ),
        (
            "%slot = alloc_stack $Builtin.FPIEEE64\nstore %x64 to %slot\n"
            '%done = builtin "zeroInitializer"(%slot) : $()\n'
            "%r64 = load %slot\ndealloc_stack %slot",
            "passed to the builtin 'zeroInitializer'",
        ),
        (
            "%slot = alloc_stack $Builtin.FPIEEE64\nstore %x64 to %slot\n"
            "%pointer = address_to_pointer %slot to $Builtin.RawPointer\n"
            f"%modf = function_ref @modf : {MODF}\n%unused = apply %modf(%y, %pointer) : {MODF}\n"
            "%r64 = load %slot\ndealloc_stack %slot",
            "a C function may write it through a pointer",
        ),
        (
            "%slot = alloc_stack $Builtin.FPIEEE64\nstore %x64 to %slot\n"
            "%word = unchecked_addr_cast %slot to $*Builtin.Int64\n%bits = load %word\n"
            '%r64 = builtin "bitcast_Int64_FPIEEE64"(%bits) : $Builtin.FPIEEE64\n'
            "dealloc_stack %slot",
            "read as bits",
        ),
        (
            "%slot = alloc_stack $Builtin.FPIEEE64\nstore %y64 to %slot\nbr next(%slot)\n"
            "next(%same : $*Builtin.FPIEEE64):\nstore %x64 to %same\n"
            "%r64 = load %slot\ndealloc_stack %slot",
            "an address or a box that is passed to a block",
        ),
    ],
)
def test_what_has_no_derivative_is_refused(line: str, reason: str):
    function = f"sil @modf : {MODF}\n" + re.sub(r"%r64 = .*", line, function_of("f", "fneg(x)"))
    with pytest.raises(silad.NotDifferentiableError, match=reason):
        differentiate_sil(read_sil(function + witness_of("f"), "f.sil", lazy=False))


def test_references_that_cannot_be_counted_are_refused():
    bundle = "$@differentiable(reverse) @callee_guaranteed (Double) -> Double"
    passing = f"br next(%bundle)\nnext(%same : {bundle}):\nstrong_release %f\n"
    source = HAND_WRITTEN.replace("strong_release %f\n", passing, 1)
    with pytest.raises(silad.NotDifferentiableError, match=r"f\.sil:\d+:.*how many references"):
        differentiate_sil(read_sil(source, "f.sil", lazy=False))
