import pytest

from sil_dialect.text.reader import read_sil
from sil_dialect.types.cursor import Cursor
from sil_dialect.types.parser import TypeParser
from sil_dialect.typesystem.context import TypeContext
from sil_dialect.typesystem.derivatives import derivative_type, linear_map_type

TYPES = TypeContext.of(
    read_sil("""
protocol Bound : AnyObject {}
struct Box<T> {
  var apply: (T) -> Double
  struct Inner<U> { var both: (T, U) }
}
class Base<T> { var value: T }
class Derived : Base<[Int]> {}
typealias Table<V> = [String: V]
""")
)


def parse(text: str):
    return TypeParser(Cursor(text), TYPES.lookup).type()


@pytest.mark.parametrize(
    ("written", "canonical"),
    [
        ("Table<Int?>", "Dictionary<String, Optional<Int>>"),
        ("Array<Float>.TangentVector", "Array<Float>.DifferentiableView"),
        ("Range<Int>.Iterator", "IndexingIterator<Range<Int>>"),
        ("Zip2Sequence<[Float], Range<Int>>.Element", "(Float, Int)"),
        ("τ_0_0.TangentVector.TangentVector", "τ_0_0.TangentVector"),
        ("τ_0_0.Iterator.Element", "τ_0_0.Element"),
        ("Swift.Double.Stride", "Double"),
        ("[any]", "Array<`any`>"),
        ("@callee_owned () -> @lifetime(copy 0) (@out Int)", "@callee_owned () -> @out Int"),
    ],
)
def test_types_are_canonical(written: str, canonical: str):
    assert parse(written).spelling == canonical


@pytest.mark.parametrize(
    ("owner", "field", "lowered"),
    [
        ("Box<Int>.Inner<Float>", "both", "(Int, Float)"),
        ("Derived", "value", "Array<Int>"),
        (
            "Box<Int>",
            "apply",
            "@callee_guaranteed @substituted <T> (@in_guaranteed T) -> Double for <Int>",
        ),
    ],
)
def test_fields_are_substituted_and_lowered(owner: str, field: str, lowered: str):
    assert TYPES.field(parse(owner), field).type is parse(lowered)


@pytest.mark.parametrize(
    ("type", "trivial", "address_only"),
    [
        ("(Int, Range<Double>?)", True, False),
        ("[Int]", False, False),
        ("Box<Int>.Inner<τ_0_0>", False, True),
        ("any Error", False, False),
        ("any Bound", False, False),
        ("Any?", False, True),
    ],
)
def test_how_values_are_held(type: str, trivial: bool, address_only: bool):
    assert (TYPES.is_trivial(parse(type)), TYPES.is_address_only(parse(type))) == (
        trivial,
        address_only,
    )


VIEW = "Array<Double>.DifferentiableView"


@pytest.mark.parametrize(
    ("original", "parameters", "results", "differential", "pullback"),
    [
        ("(Double, Int) -> Float", [0], [0], "(Double) -> Float", "(Float) -> Double"),
        (
            "(@inout Double, Float) -> ()",
            [0, 1],
            [0],
            "(@inout Double, Float) -> ()",
            "(@inout Double) -> Float",
        ),
        (
            "(@owned [Double], Float) -> (@owned [Double], Float)",
            [0, 1],
            [0, 1],
            f"(@owned {VIEW}, Float) -> (@owned {VIEW}, Float)",
            f"(@guaranteed {VIEW}, Float) -> (@owned {VIEW}, Float)",
        ),
        (
            "<T> (@in_guaranteed T) -> Double",
            [0],
            [0],
            "@substituted <U> (@in_guaranteed U) -> Double for <τ_0_0.TangentVector>",
            "@substituted <U> (Double) -> @out U for <τ_0_0.TangentVector>",
        ),
    ],
)
def test_linear_maps(original, parameters, results, differential, pullback):
    type = parse(f"@convention(thin) {original}")
    for kind, expected in (("jvp", differential), ("vjp", pullback)):
        found = linear_map_type(TYPES, type, kind, parameters, results)
        assert found is parse(f"@callee_guaranteed {expected}")


def test_a_transpose_takes_the_other_parameters_first():
    original = parse("@convention(thin) (Double, Int) -> Float")
    transpose = derivative_type(TYPES, original, "transpose", [0], [0])
    assert transpose is parse("@convention(thin) (Int, Float) -> Double")
