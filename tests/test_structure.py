"""What import-linter's layers cannot say."""

import ast
from functools import cache
from pathlib import Path

import grimp

ROOT = Path(__file__).parent.parent
PACKAGES = ("ad_dialect", "sil_dialect", "silad")
FOLDERS = (*PACKAGES, "lowering", "mlir_dialects", "passes")


@cache
def imports():
    """Those inside functions and those for types are among them."""
    return grimp.build_graph(*PACKAGES, cache_dir=None)


def test_no_import_circle_has_more_than_six_files():
    graph = imports()
    circles = {
        frozenset(graph.find_upstream_modules(module) & graph.find_downstream_modules(module))
        | {module}
        for module in graph.modules
    }
    assert len(graph.modules) > 500
    assert [sorted(circle) for circle in circles if len(circle) > 6] == []


def test_no_two_folders_import_each_other():
    graph = imports()
    folders = [module for module in graph.modules if graph.find_children(module)]
    mutual = [
        (folder, sibling)
        for parent in folders
        for folder in graph.find_children(parent).intersection(folders)
        for sibling in graph.find_children(parent) - {folder}
        if graph.direct_import_exists(importer=folder, imported=sibling, as_packages=True)
        and graph.direct_import_exists(importer=sibling, imported=folder, as_packages=True)
    ]
    assert mutual == []


def calls_a_pattern(node):
    return any(getattr(inner, "attr", None) == "match_and_rewrite" for inner in ast.walk(node))


def is_pattern(node):
    return isinstance(node, ast.ClassDef) and any(
        getattr(member, "name", None) == "match_and_rewrite" for member in node.body
    )


def test_only_the_walker_and_patterns_apply_patterns():
    sources = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")]
    texts = {path: path.read_text("utf-8") for path in sources}
    callers = [
        f"{path}:{node.lineno}"
        for path, text in texts.items()
        if "match_and_rewrite" in text
        for node in ast.parse(text).body
        if calls_a_pattern(node) and not is_pattern(node)
    ]
    assert callers == []
