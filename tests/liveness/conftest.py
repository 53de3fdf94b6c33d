from collections.abc import Callable

import pytest

from silad.lowering.abi.records import Context
from silad.lowering.native.jit.context import per_thread


@pytest.fixture(autouse=True)
def _checked(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("SILAD_CHECK_LEAKS", "1")


@pytest.fixture
def bytes_per_step() -> Callable[[Callable[[int], object]], float]:
    """
    What the runtime takes from `malloc` for each step of a run, by its own count. Tapes and slabs
    grow by doubling, so this is up to twice what is in use.
    """

    def measure(run: Callable[[int], object], steps: int = 6000) -> float:
        per_thread.idle.clear()
        run(steps)
        return max(context[Context.RETAINED_BYTES] for context in per_thread.idle) / steps

    return measure
