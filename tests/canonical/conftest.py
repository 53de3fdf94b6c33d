import pytest


@pytest.fixture(autouse=True)
def _check_leaks(monkeypatch):
    monkeypatch.setenv("SILAD_CHECK_LEAKS", "1")
