"""The type of counted objects, which ops of both `ad` and `rt` take."""

from xdsl.ir import ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition


@irdl_attr_definition
class RefType(ParametrizedAttribute, TypeAttribute):
    """A reference to a counted object, or null."""

    name = "rt.ref"


ref = RefType()
