"""Data flows one way: a stage imports nothing from a later one."""

import ast
from pathlib import Path

import pytest

import jupyseg

ORDER = [
    "window memo parts timing extras classes",
    "kernels",
    "grid network marks image device",
    "normalisation",
    "features",
    "classifiers",
    "costs",
    "solvers",
    "methods scene",
    "solution",
    "training",
    "io",
    "sources",
    "exports result",
    "batch",
    "model",
    "segmenter",
    "evaluation project",
    "widget",
    "teaching cli",
    "__init__ __main__",
]
RANKS = {name: rank for rank, names in enumerate(ORDER) for name in names.split()}
ROOT = Path(jupyseg.__file__).parent


def imports(path):
    """The modules that a file imports at run time, each as its dotted parts."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    tree.body = [
        node for node in tree.body if not (isinstance(node, ast.If) and "TYPE_CHECKING" in ast.dump(node.test))
    ]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = list(path.relative_to(ROOT.parent).parts[: -node.level]) if node.level else []
            yield from (package + (node.module or alias.name).split(".") for alias in node.names)


@pytest.mark.parametrize("stage", sorted({path.relative_to(ROOT).parts[0] for path in ROOT.rglob("*.py")}))
def test_imports_point_one_way(stage):
    name = stage.removesuffix(".py")
    for path in (ROOT / stage).rglob("*.py") if name == stage else [ROOT / stage]:
        for first, *rest in imports(path):
            if first == "jupyseg" and rest and rest[0] in RANKS:
                assert RANKS[rest[0]] <= RANKS[name], f"{path} imports {rest[0]}"
            assert first != "pickle", path
            if RANKS[name] < RANKS["widget"]:
                assert first not in ("anywidget", "ipywidgets", "ipycanvas", "traitlets"), path
