"""The commands and their options."""

import os
import re
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import NamedTuple

from silad.driver.version import VERSION
from silad.frontends.table import describe_inputs
from silad.plans.settings import ORDERS

_FILES = describe_inputs()
_CALL = f"{_FILES}; the function's name; then its arguments, each JSON or a .npy or .json file"


class _Command(NamedTuple):
    name: str

    handler: str
    """Its function in this package, which is imported only if the command is chosen."""

    summary: str
    usage: str
    words_help: str
    examples: Sequence[str]


_COMMANDS = (
    _Command(
        "run",
        "calls:run",
        "run a function, or top-level code",
        "FILE [NAME ARG... | -- WORD...]",
        _CALL,
        ["run program.swift", "run model.mlir loss '[0.5, 2]' 0.1"],
    ),
    _Command(
        "grad",
        "calls:grad",
        "print a value and a gradient",
        "FILE NAME ARG...",
        _CALL,
        [
            "grad model.swift loss '[0.5, 2]' 0.1",
            "grad model.mlir loss w.npy 0.1 --wrt w --json",
            "grad model.mlir residuals w.npy --jacobian",
        ],
    ),
    _Command(
        "check",
        "calls:check",
        "compare with finite differences",
        "FILE NAME ARG...",
        _CALL,
        ["check model.swift loss '[0.5, 2]' 0.1"],
    ),
    _Command(
        "explain",
        "explain:explain",
        "show what is active and taped",
        "FILE NAME",
        _FILES,
        ["explain model.swift loss --wrt 0", "explain model.mlir loss --dot | dot -Tsvg"],
    ),
    _Command(
        "compile",
        "compile:compile_",
        "write a library and its header",
        "FILE -o OUT",
        _FILES,
        [
            "compile model.mlir --grad loss --wrt 0 -o loss.o",
            "compile model.mlir --jacobian residuals -o residuals.o",
            "compile model.sil --grad loss --target aarch64 --emit shared -o libloss.so",
            "compile model.swift --grad loss --emit swift -o shim.swift",
        ],
    ),
)

FORMS = ("obj", "shared", "asm", "llvm", "mlir", "swift")


def _examples(lines: Sequence[str]) -> str:
    return "examples:" + "".join(f"\n  silad {line}" for line in lines)


def _add_load_options(parser: ArgumentParser) -> None:
    """The keywords of `silad.load`."""
    parser.add_argument("--module", metavar="NAME", help="the one target of a package to load")
    parser.add_argument(
        "-Xswiftc",
        dest="swiftc_args",
        action="append",
        default=[],
        metavar="FLAG",
        help="pass a flag to the Swift compiler",
    )
    _add_settings(parser)


def _add_settings(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--checkpoint", action="store_true", help="run loops and recursions again, to shorten tapes"
    )
    parser.add_argument(
        "--threads", type=int, default=1, metavar="N", help="for independent iterations"
    )
    parser.add_argument(
        "--no-check-bounds", dest="check_bounds", action="store_false", help="trust indices"
    )
    parser.add_argument("--fastmath", action="store_true", help="allow reassociation")
    parser.add_argument(
        "--order", choices=ORDERS, default="late", help="early: differentiate raw SIL"
    )


def _add_cpu(parser: ArgumentParser) -> None:
    parser.add_argument("--cpu", help="a name that LLVM knows, or native (default: any)")


def mark_options_parser() -> ArgumentParser:
    """For the comment `// silad: options`."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    _add_settings(parser)
    _add_cpu(parser)
    return parser


def _add_plugin_options(parser: ArgumentParser) -> None:
    parser.set_defaults(handler="silad.cli.plugin:plugin")
    parser.add_argument("plan", help="debug.yaml or release.yaml of the running build")
    parser.add_argument("--module", metavar="NAME", required=True, help="the target")
    parser.add_argument("--toolchain", metavar="FOLDER", required=True, help="that of swiftc")
    parser.add_argument(
        "-o", dest="output", metavar="OUT", required=True, help="OUT.so goes beside it"
    )


def _add_mode(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--mode",
        choices=("fwd", "rev"),
        help="of --jacobian (default: fwd if the types show no more inputs than outputs)",
    )


def _add_grad_options(parser: ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--jacobian", action="store_true", help="print the Jacobian instead")
    what.add_argument("--hessian", action="store_true", help="print the Hessian instead")
    _add_mode(parser)


def _add_compile_options(parser: ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--grad", metavar="NAME", help="the function's value and gradient")
    what.add_argument("--vjp", metavar="NAME", help="a cotangent times its Jacobian")
    what.add_argument("--jvp", metavar="NAME", help="its value, and its Jacobian times a tangent")
    what.add_argument("--jacobian", metavar="NAME", help="its whole Jacobian")
    what.add_argument("--hessian", metavar="NAME", help="all its second derivatives")
    what.add_argument("--value", metavar="NAME", help="the function itself")
    _add_mode(parser)
    parser.add_argument("--symbol", help="the name in C (default: NAME_grad, NAME_vjp, ...)")
    parser.add_argument("--target", help="x86_64, aarch64 or a triple (default: this machine's)")
    _add_cpu(parser)
    parser.add_argument("--emit", choices=FORMS, help="(default: by the suffix of OUT, else obj)")
    parser.add_argument(
        "-o", dest="output", metavar="OUT", required=True, help="OUT.h goes beside it"
    )


def _parsers() -> tuple[ArgumentParser, dict[str, ArgumentParser]]:
    top = ArgumentParser(
        prog="silad",
        description="Gradients of Swift and MLIR functions, compiled to machine code.",
        epilog=_examples([command.examples[0] for command in _COMMANDS]),
        formatter_class=RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"silad {VERSION}")
    commands = top.add_subparsers(metavar="COMMAND", required=True)
    parsers: dict[str, ArgumentParser] = {}
    for command in _COMMANDS:
        parser = commands.add_parser(
            command.name,
            help=command.summary,
            description=command.summary.capitalize() + ".",
            usage=f"silad {command.name} {command.usage} [options]",
            epilog=_examples(command.examples),
            formatter_class=RawDescriptionHelpFormatter,
        )
        parser.set_defaults(handler=f"silad.cli.{command.handler}")
        parser.add_argument("words", nargs="+", metavar="FILE", help=command.words_help)
        if command.name != "run":
            parser.add_argument(
                "--wrt",
                metavar="LIST",
                help="parameters by position or name, as in 0,2 (default: all with a derivative)",
            )
        if command.name != "compile":
            parser.add_argument("--json", action="store_true", help="print JSON")
        _add_load_options(parser)
        parsers[command.name] = parser
    parsers["explain"].add_argument("--dot", action="store_true", help="print a Graphviz graph")
    parsers["check"].add_argument("--hessian", action="store_true", help="second derivatives too")
    _add_grad_options(parsers["grad"])
    _add_compile_options(parsers["compile"])
    _add_plugin_options(commands.add_parser("plugin", help="what the SwiftPM plugin runs"))
    return top, parsers


def _not_options(arguments: Sequence[str]) -> list[str]:
    """Disguises the negative numbers and the paths that argparse would take for options."""
    disguised: list[str] = []
    past_options = False
    for argument in arguments:
        is_output = disguised[-1:] == ["-o"]
        if disguised[-1:] == ["-Xswiftc"] and not past_options:
            disguised[-1] += f"={argument}"
        elif argument == "--" and not past_options:
            past_options = True
        elif not argument.startswith("-"):
            disguised.append(argument)
        elif "." in argument and (os.path.isfile(argument) or is_output):
            disguised.append(os.path.join(".", argument))
        elif re.match(r"-(\d|\.\d|Infinity)", argument) and not is_output:
            disguised.append(f" {argument}")
        elif past_options:
            disguised.append(os.path.join(".", argument))
        else:
            disguised.append(argument)
    return disguised


def parse_options(arguments: Sequence[str]) -> Namespace:
    top, parsers = _parsers()
    if arguments and arguments[0] in parsers:
        options = parsers[arguments[0]].parse_intermixed_args(_not_options(arguments[1:]))
        options.trailing = arguments[arguments.index("--") + 1 :] if "--" in arguments else []
        return options
    return top.parse_args(arguments)
