"""Which function reads which operation. Each is imported when its operation is first met."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name

from xdsl.ir import Operation

from silad.mlir_dialects.constants.parser import ConstantParser
from silad.mlir_dialects.syntax.casts import cast

_READERS = {
    "affine.if": "control:affine_if",
    "affine.parallel": "affine_parallel:parse",
    "arith.cmpf": "values:compare_floats",
    "arith.cmpi": "values:compare_integers",
    "arith.select": "values:select",
    "bufferization.materialize_in_destination": "older_forms:materialize",
    "bufferization.to_buffer": "older_forms:to_buffer",
    "bufferization.to_memref": "older_forms:to_memref",
    "bufferization.to_tensor": "older_forms:to_tensor",
    "linalg.broadcast": "structured:broadcast",
    "linalg.map": "structured:elementwise",
    "linalg.reduce": "structured:reduce",
    "linalg.transpose": "structured:transpose",
    "memref.atomic_rmw": "memory:atomic_rmw",
    "memref.copy": "memory:copy",
    "memref.extract_aligned_pointer_as_index": "memory:aligned_pointer",
    "memref.global": "memory:global_",
    "memref.rank": "memory:rank",
    "scf.execute_region": "control:execute_region",
    "scf.for": "control:counted_loop",
    "scf.index_switch": "control:index_switch",
    "scf.parallel": "control:parallel",
    "vector.splat": "values:splat",
}

ELEMENTWISE_CASTS = frozenset(
    f"arith.{name}" for name in "extsi extui fptosi fptoui index_cast sitofp trunci uitofp".split()
)
_CASTS = ELEMENTWISE_CASTS | {
    *(
        "arith.convertf",
        "arith.index_castui",
        "arith.truncf",
        "memref.cast",
        "memref.memory_space_cast",
    )
}

_RESTATED = {
    "arith.truncf": "casts:generic_truncation",
    "linalg.map": "structured:generic_elementwise",
    "linalg.reduce": "structured:generic_reduce",
    "memref.assume_alignment": "older_forms:generic_assume_alignment",
    "memref.global": "older_forms:generic_global",
    "vector.constant_mask": "older_forms:generic_constant_mask",
    "vector.multi_reduction": "older_forms:generic_multi_reduction",
    "vector.shuffle": "older_forms:generic_shuffle",
    "vector.splat": "older_forms:generic_splat",
}


def _is_named(name: str) -> bool:
    return name.startswith("linalg.") and name in resolve_name(f"{__package__}.linalg_names:NAMED")


def reader_of(name: str) -> Callable[[ConstantParser], Operation] | None:
    """For the custom form. It starts after the operation's name."""
    if _is_named(name):
        return partial(resolve_name(f"{__package__}.named:custom_form"), name)
    if name in _CASTS:
        return partial(cast, name)
    path = _READERS.get(name)
    return resolve_name(f"{__package__}.{path}") if path else None


def restatement_of(name: str) -> Callable[[Operation], Operation] | None:
    """For the generic form. It takes the operation as written, and may take its regions."""
    if _is_named(name):
        return partial(resolve_name(f"{__package__}.named:generic_form"), name)
    path = _RESTATED.get(name)
    return resolve_name(f"{__package__}.{path}") if path else None
