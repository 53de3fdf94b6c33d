"""Installs three folders of the repository's root inside `silad`, so as to claim no common name."""

from setuptools import find_packages, setup

TOP_LEVEL = ("ad_dialect", "sil_dialect", "silad")

# The links to these under `silad/` serve a checkout. An archive may have lost them.
INSIDE_SILAD = ("lowering", "mlir_dialects", "passes")


def packages_in(folder: str) -> list[str]:
    return find_packages(include=[folder, f"{folder}.*"])


top_level = {name for folder in TOP_LEVEL for name in packages_in(folder)}
inside = {f"silad.{name}" for folder in INSIDE_SILAD for name in packages_in(folder)}

setup(
    packages=sorted(top_level | inside),
    package_dir={f"silad.{folder}": folder for folder in INSIDE_SILAD},
)
