"""The conversions between integers in the toolchain's bodies, which SIL prints without labels."""

import pytest

import silad
from silad.lowering.sil_to_core.instructions import library_conversions
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

SOURCE = """\
func narrowed(_ n: Int) -> Int {
    Int(SIMD2<Int8>(truncatingIfNeeded: SIMD2<Int>(n, 0))[0])
}
func clamped(_ n: Int) -> Int { Int(SIMD2<Int8>(clamping: SIMD2<Int>(n, 0))[0]) }
func cast(_ n: Int) -> Int { Int(numericCast(Int128(n)) as Int8) }
func shifted(_ n: Int) -> Int { Int(shift(Int8(1), Int128(n))) }
func shift<T: FixedWidthInteger, N: BinaryInteger>(_ x: T, _ n: N) -> T { x &<< n }
func divided(_ high: Int, _ low: Int, _ divisor: Int) -> Int {
    let dividend = (high: Byte(Int8(high)), low: UInt8(low))
    return Int(Byte(Int8(divisor)).dividingFullWidth(dividend).quotient.v)
}

struct Byte: FixedWidthInteger, SignedInteger {
    var v: Int8
    init(_ v: Int8) { self.v = v }
    init(integerLiteral v: Int8) { self.v = v }
    init(_truncatingBits bits: UInt) { v = Int8(truncatingIfNeeded: bits) }
    static var bitWidth: Int { 8 }
    var words: Int8.Words { v.words }
    var magnitude: UInt8 { v.magnitude }
    var byteSwapped: Byte { self }
    var nonzeroBitCount: Int { v.nonzeroBitCount }
    var leadingZeroBitCount: Int { v.leadingZeroBitCount }
    var trailingZeroBitCount: Int { v.trailingZeroBitCount }
    static func == (a: Byte, b: Byte) -> Bool { a.v == b.v }
    static func < (a: Byte, b: Byte) -> Bool { a.v < b.v }
"""
for operator in "+-*/%":
    SOURCE += f"static func {operator} (a: Byte, b: Byte) -> Byte {{ Byte(a.v {operator} b.v) }}\n"
for operator in ("*=", "/=", "%=", "&=", "|=", "^=", "&<<=", "&>>="):
    SOURCE += f"static func {operator} (a: inout Byte, b: Byte) {{ a.v {operator} b.v }}\n"
for name, label in {
    "adding": "",
    "subtracting": "",
    "multiplied": "by",
    "divided": "by",
    "remainder": "dividingBy",
}.items():
    SOURCE += f"""
    func {name}ReportingOverflow({label or "_"} b: Byte) -> (partialValue: Byte, overflow: Bool) {{
        let (result, overflow) = v.{name}ReportingOverflow({label and label + ":"} b.v)
        return (Byte(result), overflow)
    }}"""
SOURCE += "}\n"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("conversions") / "uses.swift"
    path.write_text(SOURCE)
    return path


@pytest.fixture(scope="module")
def module(path):
    return silad.load(path)


@pytest.mark.parametrize(
    ("name", "argument", "result"),
    [("narrowed", 300, 44), ("clamped", 300, 127), ("shifted", 259, 8), ("cast", 100, 100)],
)
def test_each_kind_of_conversion(module, name, argument, result):
    assert module[name](argument) == result


def test_a_cast_traps(module):
    with pytest.raises(silad.TrapError, match="uses.swift:5:"):
        module["cast"](300)


def test_a_body_that_both_truncates_and_traps(module):
    assert module["divided"](-2, 212, 3) == -300 // 3
    assert module["divided"](1, 44, 3) == 300 // 3
    with pytest.raises(silad.TrapError, match="uses.swift:10:.*Not enough bits"):
        module["divided"](1, 44, 2)


def test_a_rewritten_body_is_refused_and_an_unknown_one_traps(path, monkeypatch):
    monkeypatch.setenv("SILAD_CACHE", "off")
    name = "SIMDn.init(clamping:)"
    monkeypatch.setitem(library_conversions._CLAMPING, name, (2,))
    with pytest.raises(silad.CompileError, match="uses.swift:4:.*truncates or clamps"):
        silad.load(path)["clamped"](300)
    monkeypatch.delitem(library_conversions._CLAMPING, name)
    clamped = silad.load(path)["clamped"]
    assert clamped(100) == 100
    with pytest.raises(silad.TrapError, match="uses.swift:4:"):
        clamped(300)
