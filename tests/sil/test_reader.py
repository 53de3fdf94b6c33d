import pytest

from ad_dialect.diagnostics import positions
from ad_dialect.errors import CompileError
from sil_dialect.ops.symbols import functions_of
from sil_dialect.text.reader import read_sil
from sil_dialect.types import DOUBLE, FLOAT, NominalType
from sil_dialect.typesystem.context import TypeContext

HEAD = "sil @f : $@convention(thin) (Double) -> Double {\nbb0(%0 : $Double):\n"


def body(*lines: str) -> str:
    return HEAD + "".join(f"  {line}\n" for line in lines) + "}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (body("frobnicate %0"), "3:3: error: unknown instruction 'frobnicate'"),
        (body("\xa0", "return %0"), "3:3: error: unexpected character '\\xa0'"),
        (body("return %1"), "3:10: error: %1 is not defined"),
        (body("return %0 : $Int"), "3:15: error: the value has type $Double, not $Int"),
        (body("%0 = tuple ()"), "3:3: error: %0 is defined twice"),
        (body("%1 = tuple ()"), "3:3: error: the block has no terminator"),
        (body("br bb7"), "3:6: error: there is no block 'bb7'"),
        (body("%1 = load %0"), "3:3: error: expected an address, not $Double"),
        (body("%1 = load [fast] %0"), "3:13: error: unexpected flag 'fast'"),
        (body("%1 = struct_extract %0, #Double.x"), "3:3: error: $Double has no stored property"),
        ('func f(a: "\n("))', "1:6: error: a string in this declaration is never closed"),
        (HEAD, "1:48: error: this '{' is never closed"),
        (body("return %0") * 2, "5:1: error: @f is defined twice"),
        ("sil_global @g : $" + "[" * 10_000, "1:82: error: nested more than 64 levels"),
        ("sil_global @g : $Int" + "?" * 10_000, "1:85: error: nested more than 64 levels"),
        ("struct S { " * 1000, "1:716: error: nested more than 64 levels"),
        ("typealias A = B\ntypealias B = A\nsil_global @g : $A", "3:1: error: a type contains"),
    ],
    ids=lambda value: value[-30:],
)
def test_errors_have_positions(text: str, message: str):
    with pytest.raises(CompileError) as caught:
        read_sil(text, "a.sil", lazy=False)
    assert str(caught.value).startswith(f"a.sil:{message}")


def test_a_body_is_read_only_when_asked_for():
    function = functions_of(read_sil(body("frobnicate")))["f"]
    assert not function.is_declaration
    with pytest.raises(CompileError, match="frobnicate"):
        _ = function.body


def test_a_clone_has_the_bodies_that_were_not_yet_read():
    clone = read_sil(body("return %0")).clone()
    assert [op.name for op in functions_of(clone)["f"].body.ops] == ["sil.return"]


@pytest.mark.parametrize(("only_source", "expected"), [(False, ["a.sil:3:3"]), (True, [])])
def test_positions_with_crlf_and_comments(only_source: bool, expected: list[str]):
    text = body('return %0, loc "m.swift":7:9, scope 2 // id: %1').replace("\n", "\r\n")
    (op,) = functions_of(read_sil(text, "a.sil", source_positions=only_source))["f"].body.ops
    assert positions(op) == [*expected, "m.swift:7:9"]


def test_a_long_chain_of_blocks_in_reverse_order():
    blocks = [f"bb{i}:\n  br bb{i - 1}" for i in range(2, 3000)]
    text = body("br bb2999", "bb1:", "return %0", *blocks)
    assert len(functions_of(read_sil(text))["f"].body.blocks) == 3000


def test_local_types_of_one_name_are_told_apart():
    def getter(symbol: str, type: str) -> str:
        return f"""sil private [transparent] @{symbol} : $@convention(method) (L) -> {type} {{
        bb0(%0 : $L):
          %1 = struct_extract %0, #<abstract function>L.a
          return %1
        }}
        """

    text = getter("$s4main1fyyF1LL_V1aSdvg", "Double") + getter("$s4main1gyyF1LL_V1aSfvg", "Float")
    module = read_sil(text, lazy=False)
    module.verify()
    owners = [f.function_type.parameters[0].type for f in functions_of(module).values()]
    assert [TypeContext.of(module).field(owner, "a").type for owner in owners] == [DOUBLE, FLOAT]


def test_a_type_may_have_the_name_of_a_standard_one():
    module = read_sil("struct Range { var inner: Range<Int> }\nsil_global @g : $Range")
    types = TypeContext.of(module)
    inner = types.field(types.lookup(None, "Range", ()), "inner").type
    assert types.field(inner, "lowerBound").type is NominalType("Int")
