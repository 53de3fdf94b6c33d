"""Prints the top level of a module as SIL text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import singledispatchmethod

from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Operation

from ad_dialect.diagnostics import compile_error
from ad_dialect.functions import DifferentiabilityWitnessFunctionOp
from sil_dialect.declarations import ops as declarations
from sil_dialect.ops import symbols
from sil_dialect.syntax.directives import spell_indices
from sil_dialect.syntax.elements import flags_of
from sil_dialect.text import for_swiftc
from sil_dialect.text.body_printer import BodyPrinter
from sil_dialect.text.table_derivatives import TableDerivatives
from sil_dialect.types import SELF, GenericSignature, NominalType, TupleType
from sil_dialect.types.attributes import TypeList, Words
from sil_dialect.types.cursor import spell_name, spell_symbol
from sil_dialect.types.sil_spelling import SILSpeller
from sil_dialect.typesystem.index import parameter_name


def print_sil(module: ModuleOp) -> str:
    """Text that swiftc reads, and that `read_sil` turns into a module with the same meaning."""
    printer = _ModulePrinter(module)
    left_out = set(for_swiftc.unreadable_variables(module))
    ops = (op for op in _witnesses_before_uses(module) if op not in left_out)
    text = "\n\n".join("\n".join(printer.lines(op, printer.outermost)) for op in ops) + "\n"
    return text + for_swiftc.missing_alias(module, text)


def _witnesses_before_uses(module: ModuleOp) -> Iterable[Operation]:
    """swiftc lets a function be used before it is declared, but not a witness."""
    witnesses = defaultdict[str, list[Operation]](list)
    for op in module.ops:
        if isinstance(op, symbols.DifferentiabilityWitnessOp):
            witnesses[op.original.string_value()].append(op)
    ordered: dict[Operation, None] = {}
    for op in module.ops:
        for inner in op.body.walk() if isinstance(op, symbols.FuncOp) else ():
            if isinstance(inner, DifferentiabilityWitnessFunctionOp):
                ordered |= dict.fromkeys(witnesses.pop(inner.original.string_value(), ()))
        ordered[op] = None
    return ordered


def _joined(*words: str) -> str:
    return " ".join(filter(None, words))


def _linkage(linkage: StringAttr, implied: str) -> str:
    return "" if linkage.data == implied else linkage.data


def _bracketed(flags: Iterable[str]) -> str:
    return " ".join(f"[{flag}]" for flag in flags)


def _generic_parameter(written: str) -> str:
    if written.startswith("let "):
        return f"{written} : Int"
    return written if written.startswith("each ") else spell_name(written)


def _named(name: str, parameters: Words | None, inherits: TypeList | None = None) -> str:
    text = ".".join(map(spell_name, name.split(".")))
    if parameters:
        text += f"<{', '.join(map(_generic_parameter, parameters.words))}>"
    if inherits:
        text += f" : {inherits.spelling}"
    return text


def _where(constraints: GenericSignature | None, spell: SILSpeller) -> str:
    return spell.where_clause(constraints.requirements if constraints else ())


def _packs(generic_names: Words | None) -> dict[NominalType, int]:
    """With their positions. A declaration refers to its parameters by their names."""
    names = enumerate(generic_names.words if generic_names else ())
    return {NominalType(parameter_name(n)): i for i, n in names if n.startswith("each ")}


def _variadic_types(ops: Iterable[Operation], prefix: str = "") -> Iterator[tuple[str, int]]:
    for op in ops:
        if isinstance(op, declarations.TypeDeclOp):
            path = prefix + op.identifier.data
            yield from ((path, position) for position in _packs(op.generic_names).values())
            yield from _variadic_types(op.members.ops, f"{path}.")


class _ModulePrinter:
    def __init__(self, module: ModuleOp):
        self._functions = symbols.functions_of(module)
        types = (op for op in module.ops if isinstance(op, declarations.TypeDeclOp))
        self._generic_types = {op.identifier.data for op in types if op.generic_names}
        self._derivatives = TableDerivatives(module)
        self.outermost = SILSpeller(variadic=dict(_variadic_types(module.ops)))

    def _speller(self, signature: GenericSignature | None, names: Words | None) -> SILSpeller:
        """A parameter that has the name of a generic type would hide it."""
        hides_type = names and not self._generic_types.isdisjoint(names.words)
        return self.outermost.named(signature, None if hides_type else names)

    def _braced(self, header: str, ops: Iterable[Operation], spell: SILSpeller) -> list[str]:
        return [header + " {", *(f"  {line}" for op in ops for line in self.lines(op, spell)), "}"]

    def _typed(self, symbol: SymbolRefAttr, user: Operation) -> str:
        if (function := self._functions.get(name := symbol.root_reference.data)) is None:
            raise compile_error(user, f"there is no function @{name}")
        return f"{spell_symbol(name)} : ${function.function_type.spelling}"

    @singledispatchmethod
    def lines(self, op: Operation, spell: SILSpeller) -> list[str]:
        raise compile_error(op, f"{op.name} cannot be written as SIL")

    @lines.register
    def _(self, op: symbols.FuncOp, spell: SILSpeller) -> list[str]:
        spell = self._speller(op.function_type.signature, op.generic_names)
        implied = "public_external" if op.is_declaration else "public"
        header = _joined(
            "sil",
            # A declaration with effects in braces counts as public, for which swiftc wants a body.
            "" if op.linkage.data == "public" else _linkage(op.linkage, implied),
            _bracketed(op.flags),
            spell_symbol(op.sym_name.data),
            f": ${spell.function(op.function_type, spell)}",
        )
        if op.is_declaration:
            return [header]
        effects = [f"[{effect}]" for effect in (op.effects.words if op.effects else ())]
        return [header + " {", *effects, *BodyPrinter(op.body, spell).lines(), "}"]

    @lines.register
    def _(self, op: symbols.GlobalOp, spell: SILSpeller) -> list[str]:
        linkage = _linkage(op.linkage, "public")
        header = _joined(
            "sil_global",
            linkage,
            _bracketed(op.flags),
            spell_symbol(op.sym_name.data),
            f": ${spell(op.type)}",
        )
        body = BodyPrinter(op.initializer, spell).lines(labels=False)
        return [header + " = {", *body, "}"] if body else [header]

    @lines.register
    def _(self, op: symbols.DifferentiabilityWitnessOp, spell: SILSpeller) -> list[str]:
        implied = "public_external" if op.is_declaration else "public"
        header = _joined(
            "sil_differentiability_witness",
            _linkage(op.linkage, implied),
            _bracketed([*(flag for flag in op.flags if flag != "declaration"), op.kind.data]),
            spell_indices("parameters", op.parameter_indices),
            spell_indices("results", op.result_indices),
            spell(op.signature) if op.signature else "",
            self._typed(op.original, op),
        )
        entries = [
            f"  {role}: {self._typed(f, op)}" for role, f in (("jvp", op.jvp), ("vjp", op.vjp)) if f
        ]
        return [header] if op.is_declaration else [header + " {", *entries, "}"]

    @lines.register
    def _(self, op: symbols.VTableOp, spell: SILSpeller) -> list[str]:
        header = _joined("sil_vtable", _bracketed(op.flags), _named(op.class_name.data, None))
        return self._braced(header, op.entries.ops, spell)

    @lines.register
    def _(self, op: symbols.WitnessTableOp, spell: SILSpeller) -> list[str]:
        spell = self._speller(op.signature, op.generic_names)
        header = _joined(
            "sil_witness_table",
            _linkage(op.linkage, "public"),
            _bracketed(op.flags),
            spell(op.signature) if op.signature else "",
            f"{spell(op.type)}:",
            _named(op.protocol.data, None),
            "module",
            spell_name(op.module.data),
        )
        return self._braced(header, op.entries.ops, spell)

    @lines.register
    def _(self, op: symbols.DefaultWitnessTableOp, spell: SILSpeller) -> list[str]:
        header = _joined(
            "sil_default_witness_table", op.linkage.data, _named(op.protocol.data, None)
        )
        return self._braced(header, op.entries.ops, SILSpeller({SELF: "Self"}))

    @lines.register
    def _(self, op: symbols.MethodEntryOp, spell: SILSpeller) -> list[str]:
        keyword = "" if isinstance(op.parent_op(), symbols.VTableOp) else "method"
        formal = f"{spell(op.formal_type)} :" if op.formal_type else ""
        target = spell_symbol(op.function.root_reference.data) if op.function else "nil"
        line = _joined(keyword, f"{spell(op.member)}:", formal, target, _bracketed(op.flags))
        return [for_swiftc.with_variadic_literal(line)]

    @lines.register
    def _(self, op: symbols.AssociatedTypeEntryOp, spell: SILSpeller) -> list[str]:
        return [f"associated_type {spell_name(op.identifier.data)}: {spell(op.type)}"]

    @lines.register
    def _(self, op: symbols.ConformanceEntryOp, spell: SILSpeller) -> list[str]:
        # Swift 6.0 has another keyword.
        return [op.text.data.replace("associated_type_protocol ", "associated_conformance ", 1)]

    @lines.register
    def _(self, op: symbols.DeinitOp, spell: SILSpeller) -> list[str]:
        header = _joined(
            "sil_moveonlydeinit", _bracketed(op.flags), _named(op.type_name.data, None), "{"
        )
        return [header, f"  {spell_symbol(op.function.root_reference.data)}", "}"]

    @lines.register
    def _(self, op: symbols.PropertyOp, spell: SILSpeller) -> list[str]:
        return [f"sil_property {op.text.data}"]

    @lines.register
    def _(self, op: symbols.StageOp, spell: SILSpeller) -> list[str]:
        return [f"sil_stage {spell_name(op.stage.data)}"]

    @lines.register
    def _(self, op: declarations.TypeDeclOp, spell: SILSpeller) -> list[str]:
        if packs := _packs(op.generic_names):
            spell = spell.with_packs(packs)
        name = _named(op.identifier.data, op.generic_names, op.inherits) + _where(
            op.constraints, spell
        )
        flags = for_swiftc.flags_with_access(op)
        members = (m for m in op.members.ops if declarations.IMPLICIT not in flags_of(m))
        return self._braced(_joined(*flags, op.kind.data, name), members, spell)

    @lines.register
    def _(self, op: declarations.FieldDeclOp, spell: SILSpeller) -> list[str]:
        name = for_swiftc.declared_name(op.identifier.data)
        flags = dict.fromkeys(("@_hasStorage", *for_swiftc.flags_with_access(op)))
        # Without accessors, swiftc crashes on the property's `sil_property`.
        rest = "{ get }" if op.kind.data == "let" else "{ get set }"
        rest = self._derivatives.on_accessors(op, rest)
        if op.initial_value:
            flags.pop("@_hasStorage")
            rest = f"= {op.initial_value.data}"
        return [_joined(*flags, op.kind.data, f"{name}: {spell(op.type)}", rest)]

    @lines.register
    def _(self, op: declarations.CaseDeclOp, spell: SILSpeller) -> list[str]:
        payload = spell(op.payload) if op.payload else ""
        # As a list of values, `()` is none and `(_: T)` is one that is no tuple.
        values = op.payload if isinstance(op.payload, TupleType) else None
        if op.payload and not (values and values.elements and values.labels != ("_",)):
            payload = f"({payload})"
        return [_joined(*op.flags, "case", for_swiftc.declared_name(op.identifier.data) + payload)]

    @lines.register
    def _(self, op: declarations.AliasDeclOp, spell: SILSpeller) -> list[str]:
        return [
            _joined(
                *op.flags,
                "typealias",
                _named(op.identifier.data, op.generic_names),
                "=",
                spell.with_packs(_packs(op.generic_names))(op.type),
            )
        ]

    @lines.register
    def _(self, op: declarations.AssociatedTypeDeclOp, spell: SILSpeller) -> list[str]:
        default = f" = {spell(op.default)}" if op.default else ""
        name = (
            _named(op.identifier.data, None, op.inherits) + default + _where(op.constraints, spell)
        )
        return [_joined(*op.flags, "associatedtype", name)]

    @lines.register
    def _(self, op: declarations.OtherDeclOp, spell: SILSpeller) -> list[str]:
        # `init` and `subscript` have no name, and their parameters follow at once.
        is_named = op.identifier != op.kind
        space = " " if is_named or op.text.data[:1].isalpha() else ""
        flags = self._derivatives.without_blanks(op, for_swiftc.flags_without_storage(op))
        became_computed = "@_hasStorage" in op.flags and "@_hasStorage" not in flags
        keyword = "var" if became_computed else op.kind.data
        text = keyword + space + op.text.data
        if op.kind.data in ("var", "let", "subscript"):
            text = for_swiftc.with_plain_accessors(text)
        text = self._derivatives.on_accessors(op, for_swiftc.without_default_arguments(text))
        return [_joined(*flags, for_swiftc.with_variadic_literal(text)).rstrip()]
