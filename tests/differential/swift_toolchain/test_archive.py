"""The file that keeps a toolchain's text, filled from a stand-in for the toolchain."""

import tempfile
from dataclasses import dataclass, field

import pytest

from silad.lowering.swift_toolchain import stamps
from silad.lowering.swift_toolchain.archive import Archive
from silad.lowering.swift_toolchain.splitting import PartKind

TEXT = """\
sil_stage raw

@frozen struct Box<Item> {
  @usableFromInline
  @_hasStorage var item: Item { get set }
  var twice: Item {
    get
  }
  typealias Item = Item
}

typealias Crate<T> = Box<T>

extension Crate : Equatable where Item : Equatable {
  static func == (left: Box<Item>, right: Box<Item>) -> Bool
}

sil @declared : $@convention(thin) () -> ()

sil [serialized] @defined : $@convention(thin) () -> () {
bb0:
  unreachable                                     // id: %0
} // end sil function 'defined'

sil_witness_table <Item where Item : Equatable> Box<Item>: Equatable module Swift {
}
"""


@dataclass
class StandIn:
    identity: str = "first"
    modules = (("Swift", "Swift.swiftmodule"),)
    printed: list[str] = field(default_factory=list)

    def print_module(self, name: str, path: str) -> str:
        self.printed.append(name)
        return TEXT


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.setenv("SILAD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def has_body(toolchain: StandIn) -> bool:
    return "unreachable" in Archive(toolchain).read(PartKind.FUNCTION, "defined")[0]


def test_parts_are_found_by_name():
    archive = Archive(StandIn())
    assert archive.read(PartKind.DECLARATION, "Box") == [
        "struct Box<Item> {\n@_hasStorage var item: Item { get }\n}\n",
        "extension Box : Equatable where Item : Equatable {\n}\n",
    ]
    assert archive.read(PartKind.FUNCTION, "declared") == []
    assert len(archive.read(PartKind.WITNESS_TABLE, "Box: Equatable")) == 1


@pytest.mark.parametrize("has_cache", [True, False])
def test_each_toolchain_is_printed_once(has_cache, monkeypatch):
    if not has_cache:
        monkeypatch.setenv("SILAD_CACHE", "off")
    first, second = StandIn(), StandIn("second")
    assert all(map(has_body, (first, first, second, first)))
    assert first.printed == second.printed == ["Swift"]


def test_a_damaged_file_is_made_again(tmp_path):
    assert has_body(toolchain := StandIn())
    (file,) = (tmp_path / "cache").iterdir()
    file.write_bytes(file.read_bytes()[:5000])
    assert all(map(has_body, (toolchain, toolchain)))
    assert len(toolchain.printed) == 2


def test_a_temporary_folder_that_others_can_write_to_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("SILAD_CACHE", "off")
    assert has_body(toolchain := StandIn())
    (folder,) = tmp_path.iterdir()
    folder.chmod(0o777)
    assert has_body(toolchain)
    assert len(toolchain.printed) == 2


def test_compiled_code_is_stale_under_another_toolchain():
    assert stamps.is_current(None)
    assert not stamps.is_current(("another", "toolchain"))
    assert stamps.is_current(stamps.stamp())
