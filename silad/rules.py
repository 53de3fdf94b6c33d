"""
What a dialect from another package needs in order to be differentiated.

Importing this turns the disk cache off for the process, since rules change what is compiled.
"""

from ad_dialect.support.emit import Emitter, Expr
from passes.engine.facts import Facts
from passes.engine.interfaces import OpRule, ReferenceRule, ValueRule, op_rule, type_rule
from passes.engine.linearize import Linearizer
from passes.engine.simple_rules import Flat, Free, Linear, Load, Partials, Store, View, partials
from passes.engine.transpose import Transposer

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
