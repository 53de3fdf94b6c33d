"""What changes the code that is compiled: a module's options, and the environment's switches."""

import os
from dataclasses import dataclass, replace
from operator import index

ORDERS = ("late", "early")

MAX_THREADS = 256


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "") not in ("", "0")


def _count(variable: str) -> int | None:
    text = os.environ.get(variable, "")
    if text and not text.isdecimal():
        raise ValueError(f"{variable} must be a whole number, not {text!r}")
    return int(text) if text else None


@dataclass(frozen=True)
class Settings:
    fastmath: bool = False
    order: str = "late"
    checkpoint: bool = False
    threads: int = 1
    check_bounds: bool = True
    optimize: bool = True
    verify: bool = False
    check_leaks: bool = False

    vector_bits: int | None = None
    vector_registers: int | None = None
    """Their width and their number. `None` for this machine's."""

    segment_bytes: int | None = None
    """The least tape between two checkpoints. `None` suits a core's cache."""

    def __post_init__(self) -> None:
        if self.order not in ORDERS:
            raise ValueError(f"order must be 'late' or 'early', not {self.order!r}")
        if not 1 <= index(self.threads) <= MAX_THREADS:
            raise ValueError(f"threads must be from 1 to {MAX_THREADS}, not {self.threads}")

    def with_environment(self) -> "Settings":
        return replace(
            self,
            optimize=not _is_set("SILAD_NO_OPTIMIZE"),
            verify=_is_set("SILAD_VERIFY"),
            check_leaks=_is_set("SILAD_CHECK_LEAKS"),
            segment_bytes=_count("SILAD_SEGMENT_BYTES"),
        )
