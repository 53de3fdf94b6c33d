"""What we print of parameter packs means the same to swiftc."""

from sil_dialect.text.module_printer import print_sil
from sil_dialect.text.reader import read_sil
from tests.marks import needs_swiftc
from tests.swiftc.pipeline import FRONTEND, output_of

pytestmark = needs_swiftc

PROGRAM = """
protocol Sized { associatedtype Half; func size() -> Int; func half() -> Half }
extension Int: Sized { func size() -> Int { self }; func half() -> Double { Double(self) / 2 } }
struct Row<each T: Sized> { var items: (repeat each T) }
func total<each T: Sized>(_ xs: repeat each T) -> Int {
  var sum = 0
  for x in repeat each xs { sum += x.size() }
  return sum
}
func halves<S, each T: Sized>(_ s: S, _ xs: repeat each T) -> (repeat (each T).Half) {
  (repeat (each xs).half())
}
func row<each T: Sized>(_ xs: repeat each T) -> Row<repeat each T> { Row(items: (repeat each xs)) }
func lists<each T>(_ xs: repeat each T) -> (repeat [each T]) { (repeat [each xs]) }
print(total(1, 2, 3), halves("", 2, 3), row(4, 5).items, row().items, lists(1, true))
"""


def test_what_we_print_compiles_and_runs(tmp_path):
    source, printed, object, binary = (tmp_path / f"main{s}" for s in (".swift", ".sil", ".o", ""))
    source.write_text(PROGRAM)
    raw = output_of(*FRONTEND, "-module-name", "main", "-emit-silgen", source)
    printed.write_text(text := print_sil(read_sil(raw, lazy=False)))
    assert print_sil(read_sil(text, lazy=False)) == text
    output_of(*FRONTEND, "-module-name", "main", "-c", "-sil-verify-all", printed, "-o", object)
    output_of("swiftc", object, "-lswiftSwiftOnoneSupport", "-o", binary)
    assert output_of(binary) == "6 (1.0, 1.5) (4, 5) () ([1], [true])\n"
