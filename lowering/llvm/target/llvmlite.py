"""llvmlite's binding of LLVM. It ships without types, so the rest of the package sees `Any`."""

from importlib import import_module
from typing import Any

binding: Any = import_module("llvmlite.binding")
