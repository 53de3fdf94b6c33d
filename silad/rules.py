"""
What a dialect from another package needs in order to be differentiated.

Importing this turns the disk cache off for the process, since rules change what is compiled.
"""

from ad_dialect.emit import Emitter, Expr
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.autodiff.engine.interfaces import (
    OpRule,
    ReferenceRule,
    ValueRule,
    op_rule,
    type_rule,
)
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.simple_rules import (
    Flat,
    Free,
    Linear,
    Load,
    Partials,
    Store,
    View,
    partials,
)
from silad.passes.autodiff.engine.transpose import Transposer

__all__ = [
    "Emitter",
    "Expr",
    "Facts",
    "Flat",
    "Free",
    "Linear",
    "Linearizer",
    "Load",
    "OpRule",
    "Partials",
    "ReferenceRule",
    "Store",
    "Transposer",
    "ValueRule",
    "View",
    "op_rule",
    "partials",
    "type_rule",
]
