"""Which file defines which op."""

from functools import cache
from importlib import import_module

from xdsl.ir import Operation

_FILES = {
    "primitives": {"arith": "remf", "math": "erfc"},
    "scalars": {
        "arith": "convertf flush_denormals index_castui maximumnumf minimumnumf subui_extended",
        "complex": "powi",
        "math": "clampf isfinite isinf isnan isnormal sincos",
    },
    "indices": {"affine": "delinearize_index linearize_index max"},
    "index_dialect": {
        "index": """
            add and bool.constant casts castu ceildivs ceildivu cmp constant divs divu floordivs
            maxs maxu mins minu mul or rems remu shl shrs shru sizeof sub xor
        """
    },
    "forall": {"scf": "forall forall.in_parallel", "tensor": "parallel_insert_slice"},
    "tensors": {"linalg": "softmax", "tensor": "bitcast gather generate rank scatter"},
    "packing": {"linalg": "pack unpack", "tensor": "pack unpack"},
    "buffers": {
        "affine": "prefetch",
        "bufferization": "dealloc dealloc_tensor to_buffer to_memref",
        "memref": """
            atomic_yield distinct_objects generic_atomic_rmw prefetch realloc reshape transpose
        """,
    },
    "ml_program": {"ml_program": "global global_load global_load_const global_store"},
    "vector_lanes": {
        "vector": """
            constant_mask deinterleave extract_strided_slice extractelement from_elements
            insert_strided_slice insertelement interleave shape_cast step to_elements transpose
        """
    },
    "vector_memory": {"vector": "compressstore expandload gather scatter type_cast"},
    "vector_reductions": {"vector": "contract mask multi_reduction outerproduct scan yield"},
    "iree": {"iree_linalg_ext": "fft scan scatter sort yield"},
    "tm_tensor": {"tm_tensor": "attention scan scatter sort topk yield"},
}

FILE_OF = {
    f"{dialect}.{name}": file
    for file, dialects in _FILES.items()
    for dialect, names in dialects.items()
    for name in names.split()
}


@cache
def added_op(name: str) -> type[Operation] | None:
    if name not in FILE_OF:
        return None
    defined = vars(import_module(f"{__package__}.{FILE_OF[name]}")).values()
    kinds = (kind for kind in defined if isinstance(kind, type) and issubclass(kind, Operation))
    return next(kind for kind in kinds if getattr(kind, "name", None) == name)
