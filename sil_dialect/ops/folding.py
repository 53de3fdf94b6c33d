"""Canonicalization patterns of the `sil` dialect."""

from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from sil_dialect.ops.casts import ConvertFunctionOp


class FoldConvertFunction(RewritePattern):
    """Drops a conversion to the same type, and makes one conversion of two."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ConvertFunctionOp, rewriter: PatternRewriter) -> None:
        if op.flags:
            return
        inner = op.operand.owner
        if op.operand.type is op.result.type:
            rewriter.replace(op, [], [op.operand])
        elif isinstance(inner, ConvertFunctionOp) and not inner.flags and op.operand.has_one_use():
            # With a second use of the inner result, its operand would be consumed twice.
            op.operands[0] = inner.operand
            rewriter.notify_op_modified(op)
            rewriter.erase(inner)
