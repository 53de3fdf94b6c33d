"""The Swift declarations at the head of a SIL file. `TypeContext` answers questions about them.

Their flags are attributes and modifiers as spelled: `@noDerivative`, `indirect`, `final`.
"""

from xdsl.dialects.builtin import StringAttr
from xdsl.irdl import irdl_op_definition, opt_prop_def, prop_def, region_def, traits_def
from xdsl.traits import NoTerminator

from sil_dialect.declarations.entity import Entity
from sil_dialect.types import GenericSignature, SwiftType
from sil_dialect.types.attributes import TypeList, Words

IMPLICIT = "implicit"
"""The flag of a declaration that the file leaves to Swift to synthesize."""


@irdl_op_definition
class TypeDeclOp(Entity):
    """`kind` is "struct", "class", "actor", "enum", "protocol" or "extension".

    `identifier` is the name, or for an extension the path of the extended type. `generic_names`
    are its own parameters, and `constraints` has the requirements of its `where` clause.
    """

    name = "sil.type_decl"
    kind = prop_def(StringAttr)
    identifier = prop_def(StringAttr)
    generic_names = opt_prop_def(Words)
    inherits = opt_prop_def(TypeList)
    constraints = opt_prop_def(GenericSignature)
    members = region_def()
    traits = traits_def(NoTerminator())


@irdl_op_definition
class FieldDeclOp(Entity):
    """A stored instance property, with its formal type. `kind` is "var" or "let"."""

    name = "sil.field_decl"
    kind = prop_def(StringAttr)
    identifier = prop_def(StringAttr)
    type = prop_def(SwiftType)
    initial_value = opt_prop_def(StringAttr)
    """As written. Which initializers the type gets depends on it."""


@irdl_op_definition
class CaseDeclOp(Entity):
    name = "sil.case_decl"
    identifier = prop_def(StringAttr)
    payload = opt_prop_def(SwiftType)


@irdl_op_definition
class AliasDeclOp(Entity):
    name = "sil.alias_decl"
    identifier = prop_def(StringAttr)
    generic_names = opt_prop_def(Words)
    type = prop_def(SwiftType)


@irdl_op_definition
class AssociatedTypeDeclOp(Entity):
    name = "sil.associated_type_decl"
    identifier = prop_def(StringAttr)
    inherits = opt_prop_def(TypeList)
    constraints = opt_prop_def(GenericSignature)
    default = opt_prop_def(SwiftType)


@irdl_op_definition
class OtherDeclOp(Entity):
    """A function, computed property, import or the like, on which no layout depends.

    `kind` is its keyword, and `text` all that follows the keyword.
    """

    name = "sil.decl"
    kind = prop_def(StringAttr)
    identifier = prop_def(StringAttr)
    text = prop_def(StringAttr)


OPS = [TypeDeclOp, FieldDeclOp, CaseDeclOp, AliasDeclOp, AssociatedTypeDeclOp, OtherDeclOp]
