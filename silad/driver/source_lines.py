"""The line of source that an op stands for."""

from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from ad_dialect.diagnostics import positions


class Line(NamedTuple):
    file: str
    number: int


def line_of(op: Operation) -> Line:
    """In the Swift source, where SIL has positions for it."""
    places = positions(op) or ["<unknown>:0:0"]
    swift = [place for place in places if place.rsplit(":", 2)[0].endswith(".swift")]
    file, number, _ = (swift or places)[0].rsplit(":", 2)
    return Line(file, int(number))


def maker_of(value: SSAValue) -> Operation | None:
    return value.owner.parent_op() if isinstance(value.owner, Block) else value.owner
