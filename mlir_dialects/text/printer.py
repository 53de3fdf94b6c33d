"""Prints MLIR text that reads back as the same IR, which xDSL's own does not always."""

import math
from collections.abc import Callable
from io import StringIO
from pkgutil import resolve_name
from typing import Any

from xdsl.dialects.builtin import (
    AffineMapAttr,
    AnyDenseElement,
    AnyFloat,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    TensorType,
    i1,
)
from xdsl.ir import Attribute, Operation
from xdsl.irdl import IRDLOperation
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from silad.mlir_dialects.constants.floats import bits_of_float
from silad.mlir_dialects.constants.storage import is_stored_alike
from silad.mlir_dialects.facts.kinds import NUMBERED_KINDS
from silad.mlir_dialects.facts.understood import UPSTREAM

_LONGEST_LIST = 100

_PRINT_THEIR_ATTRIBUTES = frozenset(
    (
        *("affine.for", "builtin.module", "builtin.unrealized_conversion_cast", "func.func"),
        *("linalg.generic", "memref.alloca_scope", "scf.execute_region", "scf.for", "scf.if"),
        *("scf.index_switch", "scf.while", "tensor.expand_shape"),
        *("vector.transfer_read", "vector.transfer_write"),
    )
)
"""Among the ops whose printer is written by hand."""


def _mixes_dimensions_and_symbols(op: Operation) -> bool:
    map = op.properties.get("map")
    return isinstance(map, AffineMapAttr) and bool(map.data.num_dims and map.data.num_symbols)


def _has_own_maps(op: Operation) -> bool:
    assert isinstance(op, IRDLOperation)
    usual = op.get_irdl_definition().properties["indexing_maps"].default_value
    return op.properties["indexing_maps"] != usual


def _declares_attributes_of_values(op: Operation) -> bool:
    return op.regions[0].first_block is None and not op.properties.keys().isdisjoint(
        ("arg_attrs", "res_attrs")
    )


CUSTOM_FORM_IS_WRONG: dict[str, Callable[[Operation], bool]] = {
    "affine.load": _mixes_dimensions_and_symbols,
    "affine.store": _mixes_dimensions_and_symbols,
    "affine.vector_load": _mixes_dimensions_and_symbols,
    "affine.vector_store": _mixes_dimensions_and_symbols,
    "arith.select": lambda op: op.operands[0].type != i1,
    "bufferization.to_tensor": lambda op: True,
    "func.func": _declares_attributes_of_values,
    "linalg.generic": lambda op: len(op.results) > 1,
    "linalg.matmul": _has_own_maps,
    "scf.execute_region": lambda op: not op.results,
}
"""When xDSL's custom form of an op leaves something out, says something else, or is too new."""


def _needs_generic_form(op: Operation) -> bool:
    if not isinstance(op, IRDLOperation) or op.dialect_name() not in UPSTREAM:
        return False
    if op.attributes and op.name not in _PRINT_THEIR_ATTRIBUTES:
        if op.get_irdl_definition().assembly_format is None:
            return True
    return op.name in CUSTOM_FORM_IS_WRONG and CUSTOM_FORM_IS_WRONG[op.name](op)


def _printer_by_name(op: Operation) -> Callable[[Any, Printer], None] | None:
    """For an op whose generic form numbers a kind, so that it depends on the version of MLIR."""
    if op.name == "memref.atomic_rmw" and isa(kind := op.properties.get("kind"), IntegerAttr):
        # The two sums have always had the first two numbers.
        if 2 <= kind.value.data < len(NUMBERED_KINDS):
            return resolve_name("silad.mlir_dialects.syntax.memory:print_atomic_rmw")
    if op.name == "affine.parallel":
        return resolve_name("silad.mlir_dialects.syntax.affine_parallel:print_parallel")
    return None


class FaithfulPrinter(Printer):
    _forced_generic = False
    """Whether the op in progress has the generic form although the custom one was asked for."""

    def print_op(self, op: Operation) -> None:
        if print_rest := _printer_by_name(op):
            self._print_results(op)
            self.print_string(op.name)
            print_rest(op, self)
            if self.print_debuginfo:
                self.print_string(" ")
                self.print_attribute(op.location)
            return
        was_generic, was_forced = self.print_generic_format, self._forced_generic
        wants_generic = was_generic and not was_forced
        # xDSL prints the location of an `scf.while` twice.
        is_forced = not wants_generic and (
            _needs_generic_form(op) or (self.print_debuginfo and op.name == "scf.while")
        )
        self.print_generic_format, self._forced_generic = wants_generic or is_forced, is_forced
        super().print_op(op)
        self.print_generic_format, self._forced_generic = was_generic, was_forced

    def print_float(self, value: float, type: AnyFloat) -> None:
        if math.isnan(value):
            self.print_string(f"0x{bits_of_float(value, type):x}")
        else:
            super().print_float(value, type)

    def print_attribute(self, attribute: Attribute) -> None:
        if not isa(attribute, DenseIntOrFPElementsAttr) or not len(attribute):
            return super().print_attribute(attribute)
        self.print_string(f"dense<{_elements(attribute)}> : ")
        self.print_attribute(attribute.type)


def _listed(element: AnyDenseElement, data: bytes, shape: tuple[int, ...]) -> str:
    printer = Printer(text := StringIO())
    size = element.compile_time_size
    flat: Any = DenseIntOrFPElementsAttr(TensorType(element, [len(data) // size]), BytesAttr(data))
    if shape:
        flat._print_dense_list(flat.get_values(), shape, printer)
    else:
        flat._print_one_elem(flat.get_values()[0], printer)
    return text.getvalue()


def _elements(constant: DenseIntOrFPElementsAttr) -> str:
    """xDSL takes 0.0 and -0.0 for the same element, and its bytes of an `i1` are not MLIR's."""
    element, data, shape = constant.get_element_type(), constant.data.data, constant.get_shape()
    size = element.compile_time_size
    if data == data[:size] * len(constant):
        data, shape = data[:size], ()
    if not is_stored_alike(element):
        return _listed(element, data, shape)
    # xDSL reads the bits of a float in a list as an integer, and those in a string as they are.
    if len(data) > _LONGEST_LIST * size or "0x" in (listed := _listed(element, data, shape)):
        return f'"0x{data.hex().upper()}"'
    return listed


def print_mlir(op: Operation, *, exact: bool = False) -> str:
    """`exact` text keeps locations, and needs no operation to have a custom syntax."""
    text = StringIO()
    FaithfulPrinter(text, print_generic_format=exact, print_debuginfo=exact).print_op(op)
    return text.getvalue() + "\n"
