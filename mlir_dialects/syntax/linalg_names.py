"""The named operations of `linalg`: the loops and the body that each name stands for."""

from dataclasses import dataclass, replace

from xdsl.dialects import arith, math

from silad.mlir_dialects.syntax import linalg_bodies as bodies


@dataclass(frozen=True)
class Definition:
    body: bodies.Body
    inputs: int

    axes: tuple[str, ...] = ()
    """A letter for each index of each operand, the output last. Empty if it is elementwise."""

    is_windowed: bool = False
    """Whether `d`, `h` and `w` are axes of space, along which the second input slides."""

    is_unsigned: bool = False

    sums: str = ""
    """The order of the sum's loops, if not the second input's. Those of a window are capitals."""

    chosen_by: str | None = None
    """The attribute that names which of `FUNCTIONS` it applies, to inputs of the output's type."""


def _product(axes: str) -> Definition:
    return Definition(bodies.sum_of_products, 2, tuple(axes.replace("->", ",").split(",")))


def _convolution(axes: str) -> Definition:
    return replace(_product(axes), is_windowed=True)


def _quantized(plain: Definition) -> Definition:
    return replace(plain, inputs=4, axes=(*plain.axes[:2], "", "", plain.axes[2]))


_ELEMENTWISE = {
    "abs": Definition(bodies.unary(math.AbsFOp), 1),
    "add": Definition(bodies.ADD, 2),
    "ceil": Definition(bodies.unary(math.CeilOp), 1),
    "copy": Definition(bodies.copy, 1),
    "div": Definition(bodies.DIV, 2),
    "div_unsigned": Definition(bodies.DIV_UNSIGNED, 2),
    "erf": Definition(bodies.unary(math.ErfOp), 1),
    "exp": Definition(bodies.unary(math.ExpOp), 1),
    "fill": Definition(bodies.copy, 1),
    "floor": Definition(bodies.unary(math.FloorOp), 1),
    "log": Definition(bodies.unary(math.LogOp), 1),
    "max": Definition(bodies.MAX, 2),
    "min": Definition(bodies.MIN, 2),
    "mul": Definition(bodies.MUL, 2),
    "negf": Definition(bodies.unary(arith.NegfOp), 1),
    "powf": Definition(bodies.POWF, 2),
    "reciprocal": Definition(bodies.reciprocal, 1),
    "round": Definition(bodies.unary(math.RoundOp), 1),
    "rsqrt": Definition(bodies.unary(math.RsqrtOp), 1),
    "select": Definition(bodies.select, 3),
    "sqrt": Definition(bodies.unary(math.SqrtOp), 1),
    "square": Definition(bodies.square, 1),
    "sub": Definition(bodies.SUB, 2),
    "tanh": Definition(bodies.unary(math.TanhOp), 1),
}

FUNCTIONS = {
    **{name: each for name, each in _ELEMENTWISE.items() if each.body is not bodies.copy},
    **{
        kind.name.removeprefix("math."): Definition(bodies.unary(kind), 1)
        for kind in (
            *(math.SinOp, math.CosOp, math.TanOp, math.AsinOp, math.AcosOp, math.AtanOp),
            *(math.AsinhOp, math.AcoshOp, math.AtanhOp, math.Log10Op, math.Log1pOp, math.Log2Op),
        )
    },
    "max_signed": Definition(bodies.MAX, 2),
    "min_signed": Definition(bodies.MIN, 2),
    "max_unsigned": Definition(bodies.MAX_UNSIGNED, 2),
    "min_unsigned": Definition(bodies.MIN_UNSIGNED, 2),
}
"""What `linalg.elementwise` and `linalg.elemwise_*` may apply."""

_OTHERS = {
    "elementwise": Definition(bodies.copy, 1, chosen_by="kind"),
    "elemwise_unary": replace(FUNCTIONS["exp"], chosen_by="fun"),
    "elemwise_binary": replace(FUNCTIONS["add"], chosen_by="fun"),
    "fill_rng_2d": Definition(bodies.random_number, 3, ("", "", "", "ij")),
}

_PRODUCTS = {
    "batch_matmul": _product("bik,bkj->bij"),
    "batch_matmul_transpose_a": _product("bki,bkj->bij"),
    "batch_matmul_transpose_b": _product("bik,bjk->bij"),
    "batch_matvec": _product("bik,bk->bi"),
    "batch_mmt4d": _product("bikmc,bjknc->bijmn"),
    "batch_reduce_matmul": _product("bik,bkj->ij"),
    "batch_vecmat": _product("bk,bkj->bj"),
    "contract": Definition(bodies.sum_of_products, 2),
    "dot": _product("k,k->"),
    "matmul": _product("ik,kj->ij"),
    "matmul_transpose_a": _product("ki,kj->ij"),
    "matmul_transpose_b": _product("ik,jk->ij"),
    "matvec": _product("ik,k->i"),
    "mmt4d": _product("ikmc,jknc->ijmn"),
    "quantized_batch_matmul": _quantized(_product("bik,bkj->bij")),
    "quantized_matmul": _quantized(_product("ik,kj->ij")),
    "vecmat": _product("k,kj->j"),
}

_CONVOLUTIONS = {
    "conv_1d": _convolution("w,w->w"),
    "conv_1d_ncw_fcw": _convolution("ncw,fcw->nfw"),
    "conv_1d_nwc_wcf": _convolution("nwc,wcf->nwf"),
    "conv_2d": _convolution("hw,hw->hw"),
    "conv_2d_nchw_fchw": _convolution("nchw,fchw->nfhw"),
    "conv_2d_ngchw_fgchw": _convolution("ngchw,fgchw->ngfhw"),
    "conv_2d_ngchw_gfchw": _convolution("ngchw,gfchw->ngfhw"),
    "conv_2d_nhwc_fhwc": _convolution("nhwc,fhwc->nhwf"),
    "conv_2d_nhwc_hwcf": _convolution("nhwc,hwcf->nhwf"),
    "conv_2d_nhwgc_gfhwc": _convolution("nhwgc,gfhwc->nhwgf"),
    "conv_3d": _convolution("dhw,dhw->dhw"),
    "conv_3d_ncdhw_fcdhw": replace(_convolution("ncdhw,fcdhw->nfdhw"), sums="DHWc"),
    "conv_3d_ndhwc_dhwcf": _convolution("ndhwc,dhwcf->ndhwf"),
    "depthwise_conv_1d_ncw_cw": _convolution("ncw,cw->ncw"),
    "depthwise_conv_1d_nwc_wc": _convolution("nwc,wc->nwc"),
    "depthwise_conv_1d_nwc_wcm": _convolution("nwc,wcm->nwcm"),
    "depthwise_conv_2d_nchw_chw": _convolution("nchw,chw->nchw"),
    "depthwise_conv_2d_nhwc_hwc": _convolution("nhwc,hwc->nhwc"),
    "depthwise_conv_2d_nhwc_hwcm": _convolution("nhwc,hwcm->nhwcm"),
    "depthwise_conv_3d_ncdhw_cdhw": _convolution("ncdhw,cdhw->ncdhw"),
    "depthwise_conv_3d_ndhwc_dhwc": _convolution("ndhwc,dhwc->ndhwc"),
    "depthwise_conv_3d_ndhwc_dhwcm": _convolution("ndhwc,dhwcm->ndhwcm"),
}

_QUANTIZED_CONVOLUTIONS = {
    f"{name}_q": _quantized(_CONVOLUTIONS[name])
    for name in (
        *("conv_2d_nchw_fchw", "conv_2d_ngchw_gfchw", "conv_2d_nhwc_fhwc", "conv_2d_nhwc_hwcf"),
        *("conv_2d_nhwgc_gfhwc", "conv_3d_ndhwc_dhwcf"),
        *("depthwise_conv_2d_nhwc_hwc", "depthwise_conv_2d_nhwc_hwcm"),
    )
}

_POOLING_FUNCTIONS = {
    "sum": bodies.ADD,
    "max": bodies.MAX,
    "min": bodies.MIN,
    "max_unsigned": bodies.MAX_UNSIGNED,
    "min_unsigned": bodies.MIN_UNSIGNED,
}

_POOLING_LAYOUTS = {
    "ncw": ("sum", "max"),
    "nchw": ("sum", "max"),
    "nwc": tuple(_POOLING_FUNCTIONS),
    "nhwc": tuple(_POOLING_FUNCTIONS),
    "ndhwc": ("sum", "max", "min"),
}

_POOLINGS = {
    f"pooling_{layout}_{function}": Definition(
        bodies.pooling(_POOLING_FUNCTIONS[function]),
        inputs=2,
        axes=(layout, layout.strip("nc"), layout),
        is_windowed=True,
        is_unsigned=function.endswith("unsigned"),
    )
    for layout, functions in _POOLING_LAYOUTS.items()
    for function in functions
}

NAMED = {
    f"linalg.{name}": definition
    for group in (
        *(_ELEMENTWISE, _OTHERS, _PRODUCTS),
        *(_CONVOLUTIONS, _QUANTIZED_CONVOLUTIONS, _POOLINGS),
    )
    for name, definition in group.items()
}
