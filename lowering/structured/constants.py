"""Dense constants as read-only globals."""

from itertools import count

from xdsl.dialects import memref
from xdsl.dialects.builtin import ModuleOp, StringAttr, UnitAttr
from xdsl.ir import Attribute, SSAValue

from ad_dialect.emit import Emitter


class ConstantGlobals:
    def __init__(self, module: ModuleOp):
        self.block = module.body.block
        taken = {op.get_attr_or_prop("sym_name") for op in self.block.ops}
        candidates = (StringAttr(f"ad.constant.{number}") for number in count())
        self.unused_names = (name for name in candidates if name not in taken)
        self.names: dict[Attribute, StringAttr] = {}

    def buffer(self, emit: Emitter, elements: Attribute, type: Attribute) -> SSAValue:
        if elements not in self.names:
            name = self.names[elements] = next(self.unused_names)
            definition = memref.GlobalOp.get(name, type, elements, constant=UnitAttr())
            emit.at_start(self.block).insert(definition)
        return emit.value(memref.GetGlobalOp(self.names[elements].data, type))
