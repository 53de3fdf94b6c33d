"""The shapes in which results reach Python."""

from silad.lowering.abi.shapes import Field, Record, Shape, Signature


def tuple_of(*shapes: Shape) -> Record:
    return Record(tuple(Field(None, shape) for shape in shapes))


def result_shape(signature: Signature) -> Shape:
    """What Python gets: the one result, or a tuple."""
    return signature.results[0] if len(signature.results) == 1 else tuple_of(*signature.results)
