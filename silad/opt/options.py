"""Refuses a wrong `-p`, `-f` or `-t` in the words of the command line, before any input is read."""

from argparse import Namespace
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import get_type_hints

from xdsl.utils.arg_spec import ArgSpec, ArgSpecConvertible, parse_pipeline, parse_spec
from xdsl.utils.exceptions import ArgSpecParseError
from xdsl.xdsl_opt_main import xDSLOptMain

from silad.driver.registry import UNIVERSE

_VALUES: dict[object, str] = {
    bool: "true or false",
    int: "an integer",
    int | None: "an integer",
    tuple[str, ...]: "names in quotes",
}


def _check(ours: Mapping[str, Callable[[], type[ArgSpecConvertible]]], spec: ArgSpec) -> None:
    if not spec.parameters or spec.name not in ours:
        return
    kind = ours[spec.name]()
    known = [field.name.replace("_", "-") for field in fields(kind) if field.name != "name"]
    for option, values in spec.parameters.items():
        if option.replace("_", "-") not in known:
            others = ", ".join(known) or "none"
            raise ValueError(f"'{spec.name}' has no option '{option}'; it has {others}")
        try:
            kind.from_spec(ArgSpec(spec.name, {option: values}))
        except ValueError:
            wanted = _VALUES.get(get_type_hints(kind)[option.replace("-", "_")], "another value")
            raise ValueError(f"the option '{option}' of '{spec.name}' takes {wanted}") from None


def check_syntax(options: Namespace) -> None:
    """Raises `ValueError`."""
    for flag, text in (("-p", options.passes), ("-f", options.frontend), ("-t", options.target)):
        try:
            if flag == "-p":
                tuple(parse_pipeline(text))
            elif flag == "-t" or text:
                parse_spec(text)
        except ArgSpecParseError as error:
            # It has only its text, which ends in a caret and the reason.
            *_, caret, reason = str(error).rstrip().splitlines()
            reason = reason.strip().removesuffix(" here")
            where = f"column {len(caret) - len(caret.lstrip()) + 1} of {flag} {text!r}"
            raise ValueError(f"{reason[:1].lower()}{reason[1:]}, at {where}") from None


def check_options(tool: xDSLOptMain) -> None:
    """Raises `ValueError`. The options of other packages are left to xDSL."""
    for spec in parse_pipeline(tool.args.passes):
        if spec.name not in tool.available_passes:
            raise ValueError(f"there is no pass '{spec.name}'")
        _check(UNIVERSE.all_passes, spec)
    _check(UNIVERSE.all_targets, parse_spec(tool.args.target))
    if tool.args.frontend:
        _check(UNIVERSE.all_frontends, parse_spec(tool.args.frontend))
