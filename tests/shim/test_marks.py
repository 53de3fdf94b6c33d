"""The comments that name functions to the build plugin."""

import pytest

from silad import CompileError
from silad.frontends.marks import marks_in
from silad.frontends.packages.description import ModuleDescription
from silad.frontends.packages.running_build import conditions
from silad.frontends.sources import SourceFile


def marks(text):
    return list(marks_in(SourceFile("a.swift", text)))


@pytest.mark.parametrize(
    ("comment", "wrt", "clause"),
    [
        ("// silad: differentiable", None, None),
        ("  /// silad: differentiable(wrt: self)\r", "self", None),
        ("//silad:differentiable( wrt: (x, 1) )", "x, 1", None),
        ("// silad: differentiable(wrt: x) where T == [Float]", "x", "T == [Float]"),
    ],
)
def test_forms(comment, wrt, clause):
    (mark,) = marks(f"{comment}\nfunc f() {{}}\n")
    assert (mark.wrt, mark.clause) == (wrt, clause)


def test_comments_and_attributes_may_come_between():
    text = """\
// silad: differentiable
/// A func that scales.
/*
 * Not an init.
 */
@available(*, deprecated, message: "use another func")
@inline(never)
public
static func f() {}
"""
    assert marks(text)[0].declaration_line == 9


@pytest.mark.parametrize(
    "text",
    [
        "// silad: diferentiable\nfunc f() {}",
        "// silad: differentiable(x)\nfunc f() {}",
        "// silad: differentiable\nstruct S {\n  func f() {}\n}",
        "// silad: differentiable\nstruct S { func f() {} }",
        "// silad: differentiable",
    ],
)
def test_a_mark_that_would_be_overlooked_is_an_error(text):
    with pytest.raises(CompileError, match=r"a.swift:2:1: error: "):
        marks(f"\n{text}")


def test_the_flags_that_sources_test(tmp_path):
    source = tmp_path / "a.swift"
    source.write_text(
        "#if FAST && !os(Linux) // SLOW\n#elseif (WIDE || true) && swift(>=6)\n#endif"
    )
    module = ModuleDescription("A", (str(source),), ("-D", "WIDE", "-DOTHER"))
    assert conditions(module, [module]) == {"FAST": False, "WIDE": True}
