"""The maps that take the loops of a `linalg` op to the indices of an operand."""

from collections.abc import Iterable

from xdsl.ir.affine import AffineDimExpr, AffineMap


def projection(loops: int, kept: Iterable[int]) -> AffineMap:
    return AffineMap(loops, 0, tuple(map(AffineDimExpr, kept)))


def plain_loops(map: AffineMap) -> set[int]:
    """The loops that are an index all by themselves."""
    return {expr.position for expr in map.results if isinstance(expr, AffineDimExpr)}


def once_each(map: AffineMap) -> bool:
    """Whether the loops visit every element exactly once."""
    return map.is_projected_permutation() and len(map.results) == map.num_dims
