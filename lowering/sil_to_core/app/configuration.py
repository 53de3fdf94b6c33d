"""Chooses the generic arguments and the varied parameters of a derivative that an app calls."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from ad_dialect.diagnostics import compile_error
from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.types import DOUBLE, FLOAT, Archetype, GenericSignature, SwiftType
from sil_dialect.types.cursor import Cursor, SyntaxFault
from sil_dialect.types.parser import TypeParser
from silad.lowering.sil_to_core.app.generic_uses import Generics, concrete_uses
from silad.lowering.swift_base.source.entities import SILEntities


class Configuration:
    """`clauses` are the user's, such as `T == Float`. Each stands for one instance."""

    def __init__(self, source: SILEntities, function: FuncOp, clauses: Sequence[str]) -> None:
        self._source, self._context, self._function = source, source.context, function
        self._name = readable_name(function.sym_name.data)
        self._signature = function.function_type.signature or GenericSignature()
        self.instances: list[Generics] = list(dict.fromkeys(map(self._parse, clauses)))
        if not clauses:
            self.instances = self._found() if self._signature.parameters else [()]

    def _parse(self, clause: str) -> Generics:
        names = self._function.generic_names.words if self._function.generic_names else ()
        cursor, given = Cursor(clause), dict[str, SwiftType]()
        with suppress(SyntaxFault):
            while not given or cursor.accept(","):
                name = cursor.name()
                cursor.expect("==")
                given[name] = self._context.resolve(
                    TypeParser(cursor).type(), self._context.index.root
                )
        if not names:
            raise compile_error(self._function, f"'{self._name}' is not generic")
        if set(given) != set(names) or not cursor.at_line_end():
            raise compile_error(self._function, f"expected '{self._example()}', not '{clause}'")
        arguments = tuple(given[name] for name in names)
        if not self._allows(arguments):
            message = f"'{self._name}' has no instance where {clause}"
            raise compile_error(self._function, message)
        return arguments

    def _example(self) -> str:
        names = self._function.generic_names.words if self._function.generic_names else ()
        return "where " + ", ".join(f"{name} == Double" for name in names)

    def _allows(self, arguments: Generics) -> bool:
        bound = self._signature.bind(arguments)
        is_known = all(self._context.kind(type) for type in arguments)
        return is_known and all(
            self._context.satisfies(requirement, bound)
            for requirement in self._signature.requirements
        )

    def _found(self) -> list[Generics]:
        """Those that the input uses, or else the usual scalars."""
        found = list(filter(self._has_derivative, concrete_uses(self._source, self._function)))
        usual = [(scalar,) * len(self._signature.parameters) for scalar in (DOUBLE, FLOAT)]
        found = found or [each for each in usual if self._allows(each)]
        if not found:
            raise compile_error(
                self._function,
                f"'{self._name}' is generic, and nothing here says at which types: "
                f"add '{self._example()}'",
            )
        return found

    def _has_derivative(self, arguments: Generics) -> bool:
        type = self._context.instantiate(self._function.function_type, arguments)
        results = all(self._is_differentiable(slot.type) for slot in type.results)
        return results and any(self._is_differentiable(slot.type) for slot in type.parameters)

    def _is_differentiable(self, type: SwiftType) -> bool:
        return bool(self._context.conforms(type, "Differentiable"))

    def _each(self, type: SwiftType) -> Iterator[SwiftType]:
        """A type of the function's signature, in each instance."""
        for arguments in self.instances:
            yield self._context.substitute(type, self._signature.bind(arguments), lowered=False)

    def is_differentiable(self, type: SwiftType) -> bool:
        return all(map(self._is_differentiable, self._each(type)))

    def requirements(self, varied: Sequence[SwiftType]) -> Mapping[SwiftType, bool]:
        """
        The generic types that must be `Differentiable` for these to be, and whether each is asked
        to be its own tangent too, as the conformance of a type around it may need.
        """
        found: dict[SwiftType, bool] = {}

        def visit(type: SwiftType, is_inner: bool) -> None:
            if not isinstance(type, Archetype):
                for child in type.children:
                    visit(child, is_inner=True)
            elif self.is_differentiable(type):
                is_own = all(self._context.tangent_type(each) is each for each in self._each(type))
                found[type] = found.get(type, False) or (is_inner and is_own)

        for type in varied:
            visit(type, is_inner=False)
        return found
