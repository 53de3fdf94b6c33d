"""The dialects that an input may use."""

from functools import cache, partial

from xdsl.context import Context
from xdsl.ir import Attribute, Dialect, Operation
from xdsl.universe import Universe

from silad.driver.registry import UNIVERSE
from silad.passes.extensions.registry import EXTENSIONS, is_built_in


@cache
def _installed() -> Universe:
    return Universe.get_multiverse()


def _dialect_of_extensions(name: str) -> Dialect:
    """Of two classes with one name, as after a notebook's cell is run again, the later holds."""
    ops: dict[str, type[Operation]] = {}
    types: dict[str, type[Attribute]] = {}
    for kind in EXTENSIONS.kinds:
        if kind.name.startswith(f"{name}."):
            if issubclass(kind, Operation):
                ops[kind.name] = kind
            else:
                types[kind.name] = kind
    return Dialect(name, list(ops.values()), list(types.values()))


def new_context() -> Context:
    """Knows the installed dialects, and the ops and types that a script has given rules."""
    factories = _installed().all_dialects | UNIVERSE.all_dialects
    for kind in EXTENSIONS.kinds:
        if not is_built_in(kind):
            name = kind.name.partition(".")[0]
            factories.setdefault(name, partial(_dialect_of_extensions, name))
    context = Context()
    for name, factory in factories.items():
        context.register_dialect(name, factory)
    return context


def has_only_built_ins(context: Context) -> bool:
    """Whether no dialect of another package has been loaded into it."""
    kinds = (*context.loaded_ops, *context.loaded_attrs, *context.loaded_types)
    return all(map(is_built_in, kinds))
