"""The names that Swift gives to derivatives, their witnesses and the thunks around them."""

import re
from collections.abc import Iterable
from typing import Literal

from xdsl.ir import Operation

from sil_dialect.mangling.sil_types import TypeEncoder
from sil_dialect.mangling.writer import Writer
from sil_dialect.types import GenericSignature
from sil_dialect.types.functions import FunctionType

Part = Literal["jvp", "vjp", "differential", "pullback"]

_PARTS = {"jvp": "f", "vjp": "r", "differential": "d", "pullback": "p"}
_WITNESS_KINDS = {"forward": "f", "reverse": "r", "normal": "d", "linear": "l"}


def _subset(indices: Iterable[int], capacity: int) -> str:
    chosen = set(indices)
    return "".join("S" if index in chosen else "U" for index in range(capacity))


def _indices(type: FunctionType, parameters: Iterable[int], results: Iterable[int]) -> str:
    parameter_count, result_count = type.index_limits()
    return f"{_subset(parameters, parameter_count)}p{_subset(results, result_count)}r"


def is_linear_map(symbol: str) -> bool:
    """Whether this is the name of a differential or a pullback."""
    return re.search(r"TJ[dp][SU]+p[SU]+r$", symbol) is not None


class Mangler:
    """
    Make one for a module and keep it. Throughout, `original` and `type` are the symbol and type of
    the function that is differentiated, and `signature` is the witness's generic signature.
    """

    def __init__(self, module: Operation):
        self._encoder = TypeEncoder(module)

    def _extend(self, original: str, signature: GenericSignature | None, operator: str) -> str:
        writer = Writer.continuing(original)
        if signature:
            self._encoder.nominals.learn(original)
            writer.write(self._encoder.signature(signature))
        return writer.finish(operator)

    def derivative(
        self,
        part: Part,
        original: str,
        type: FunctionType,
        parameters: Iterable[int],
        results: Iterable[int],
        signature: GenericSignature | None = None,
        *,
        vtable_thunk: bool = False,
    ) -> str:
        """Also the name of the thunk for a registered derivative."""
        operator = f"TJ{'V' * vtable_thunk}{_PARTS[part]}{_indices(type, parameters, results)}"
        return self._extend(original, signature, operator)

    def witness(
        self,
        kind: str,
        original: str,
        type: FunctionType,
        parameters: Iterable[int],
        results: Iterable[int],
        signature: GenericSignature | None = None,
    ) -> str:
        operator = f"WJ{_WITNESS_KINDS[kind]}{_indices(type, parameters, results)}"
        return self._extend(original, signature, operator)

    def subset_thunk(
        self,
        part: Part,
        original: str,
        type: FunctionType,
        parameters: Iterable[int],
        results: Iterable[int],
        wanted_parameters: Iterable[int],
        mangled_type: FunctionType,
        signature: GenericSignature | None = None,
    ) -> str:
        """
        The thunk from a derivative for `parameters` to one for `wanted_parameters`.

        For a JVP or VJP, `mangled_type` is the thunk's own type; for a differential or pullback,
        that of the linear map it wraps. The name leaves `signature` out, so thunks of different
        types can share it.
        """
        writer = Writer.continuing(original) if part in ("jvp", "vjp") else Writer()
        writer.write(self._encoder.type(mangled_type, signature))
        wanted = _subset(wanted_parameters, len(type.parameters))
        return writer.finish(f"TJS{_PARTS[part]}{_indices(type, parameters, results)}{wanted}P")

    def reabstraction_thunk(
        self, source: FunctionType, target: FunctionType, signature: GenericSignature | None = None
    ) -> str:
        """The thunk that takes a closure of type `source` and behaves as one of type `target`."""
        writer = Writer()
        writer.write(self._encoder.type(source, signature), self._encoder.type(target, signature))
        if signature:
            writer.write(self._encoder.signature(signature))
        return writer.finish("TR")
