"""llvmlite's two halves. They ship without types, so the rest of the package sees them as `Any`."""

from importlib import import_module
from typing import Any

binding: Any = import_module("llvmlite.binding")
ir: Any = import_module("llvmlite.ir")
