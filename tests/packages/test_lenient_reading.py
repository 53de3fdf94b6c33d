"""In swiftc's own SIL, what cannot be read is an error only where it is used."""

import pytest

from ad_dialect.errors import CompileError
from sil_dialect.ops.symbols import functions_of
from sil_dialect.text.reader import read_sil
from sil_dialect.types import NominalType
from sil_dialect.typesystem.context import TypeContext

TEXT = """sil_stage raw

struct Odd {
  @_hasStorage var x: Double { get set }
  @_hasStorage var y: ^Novel { get set }
}

struct Plain {
  typealias Strange = ^Novel
  @_hasStorage var x: Double { get set }
}

novel declaration {
  of some kind
}

sil_global @odd_global : $^Novel

sil_differentiability_witness [reverse] [parameters 0] [results 0] <^> @odd : $^Novel {
}

sil @odd : $@convention(thin) (^Novel) -> () {
bb0:
  unreachable
}

sil @plain : $@convention(thin) (Plain) -> Double {
bb0(%0 : $Plain):
  %1 = struct_extract %0, #Plain.x
  return %1
}

sil_witness_table ^Novel: Equatable module main {
}

sil_witness_table Plain: P module main {
  method #P.odd: (^Novel) -> () : @odd
}
"""


def test_the_rest_is_usable():
    module = read_sil(TEXT, source_positions=True)
    functions, types = functions_of(module), TypeContext.of(module)
    assert [op.name for op in functions["plain"].body.ops] == ["sil.struct_extract", "sil.return"]
    assert types.kind(NominalType("Plain")) == "struct"
    # Without one of its fields it would have the wrong layout.
    assert types.kind(NominalType("Odd")) is None
    with pytest.raises(CompileError, match="cannot read this declaration's SIL"):
        functions["odd"].load()


def test_a_file_of_sil_is_read_strictly():
    with pytest.raises(CompileError, match=":5:"):
        read_sil(TEXT)
