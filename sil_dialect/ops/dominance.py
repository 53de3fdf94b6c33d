"""The rules for the blocks of a function, which xDSL leaves to each dialect."""

from xdsl.ir import Block, Operation, Region

from ad_dialect.cfg import Dominance
from ad_dialect.diagnostics import compile_error


def verify_dominance(body: Region) -> None:
    """Every path to a use must pass the definition. No path leads to an unreachable block."""
    dominance = Dominance(body)
    for use in dominance.order[0].uses:
        raise compile_error(use.operation, "nothing may branch to the entry block")
    for block in dominance.order:
        defined: set[Block | Operation] = {block}
        for op in block.ops:
            for index, value in enumerate(op.operands):
                if (owner := value.owner) in defined:
                    continue
                home = owner if isinstance(owner, Block) else owner.parent
                is_elsewhere = home is not block and home in dominance.children
                if not (home and is_elsewhere and dominance.dominates(home, block)):
                    place = owner.first_op if isinstance(owner, Block) else owner
                    message = f"operand {index} is not defined on every path to this use"
                    raise compile_error(op, message, [(place, "it is defined here")])
            defined.add(op)
