"""What changes the code that is compiled: a module's options, and the environment's switches."""

import os
from dataclasses import dataclass

ORDERS = ("late", "early")


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "") not in ("", "0")


@dataclass(frozen=True)
class Settings:
    fastmath: bool = False
    order: str = "late"
    checkpoint: bool = False
    optimize: bool = True
    verify: bool = False
    check_leaks: bool = False
    vector_bits: int = 256

    def __post_init__(self) -> None:
        if self.order not in ORDERS:
            raise ValueError(f"order must be 'late' or 'early', not {self.order!r}")

    @staticmethod
    def with_environment(fastmath: bool, order: str, checkpoint: bool) -> "Settings":
        return Settings(
            bool(fastmath),
            order,
            bool(checkpoint),
            optimize=not _is_set("SILAD_NO_OPTIMIZE"),
            verify=_is_set("SILAD_VERIFY"),
            check_leaks=_is_set("SILAD_CHECK_LEAKS"),
        )
