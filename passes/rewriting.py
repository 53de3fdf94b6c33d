"""Runs xDSL's pattern walker from chosen ops, and collects what the patterns refuse."""

from collections.abc import Iterable, Sequence

from xdsl.ir import Operation, Region
from xdsl.pattern_rewriter import (
    PatternRewriter,
    PatternRewriterListener,
    PatternRewriteWalker,
    RewritePattern,
)

from ad_dialect.errors import NotDifferentiableError


class _FirstMatch(RewritePattern):
    """Applies the first pattern that matches. An op that one refuses is not tried again."""

    def __init__(self, patterns: Sequence[RewritePattern]):
        self._patterns = patterns
        self.refusals: dict[Operation, NotDifferentiableError] = {}
        self.failure: Exception | None = None

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if op in self.refusals or self.failure is not None:
            return
        try:
            for pattern in self._patterns:
                pattern.match_and_rewrite(op, rewriter)
                if rewriter.has_done_action:
                    return
        except NotDifferentiableError as refusal:
            self.refusals[op] = refusal
        except Exception as failure:
            # It is raised after the walk, since the walker would append the whole module to it.
            self.failure = failure


def rewrite_ops(
    ops: Iterable[Operation], patterns: Sequence[RewritePattern]
) -> list[NotDifferentiableError]:
    """
    Rewrites each op, and whatever the patterns insert or change in turn, before it takes the next.
    No other op is visited, so the time does not depend on the size of the module. A pattern refuses
    an op by raising `NotDifferentiableError`; the refusals are returned.
    """
    first_match = _FirstMatch(patterns)
    waiting = list(ops)

    def queue_waiting_ops(_: Region, listener: PatternRewriterListener) -> bool:
        any_waiting = bool(waiting)
        while waiting:
            listener.handle_operation_modification(waiting.pop())
        return any_waiting

    # The region is empty, so that the walker's worklist, a stack, gets only what is queued.
    PatternRewriteWalker(first_match, post_walk_func=queue_waiting_ops).rewrite_region(Region())
    if first_match.failure is not None:
        raise first_match.failure
    return list(first_match.refusals.values())
