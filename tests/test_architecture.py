"""The layers of docs/architecture.md hold: imports point down, form no cycle, and reach nothing private."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import jupyseg

ROOT = Path(jupyseg.__file__).parent
PAGE = (ROOT.parent / "docs" / "architecture.md").read_text(encoding="utf-8")
ROWS = re.findall(r"^\| (\d+) \| (.+?) \|", PAGE, re.MULTILINE)
LAYERS = {name: int(layer) for layer, names in ROWS for name in re.findall(r"`(\w+)(?:/|\.py)`", names)}
LAYERS |= dict.fromkeys(("__init__", "__main__"), max(LAYERS.values()))
FILES = {".".join(path.relative_to(ROOT.parent).with_suffix("").parts): path for path in ROOT.rglob("*.py")}
TREES = {name: ast.parse(path.read_text(encoding="utf-8")) for name, path in FILES.items()}


def imports(module):
    """Each (module, name) that `module` imports, also in functions and under TYPE_CHECKING."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = module.split(".")[: -node.level] if node.level else []
            source = ".".join(package + [node.module] * bool(node.module))
            for alias in node.names:
                choices = (f"{source}.{alias.name}", f"{source}.{alias.name}.__init__", f"{source}.__init__")
                yield next((name for name in choices if name in FILES), source), alias.name


def layer(module):
    return LAYERS[module.split(".")[1]]


def test_the_page_lists_every_folder_and_loose_module():
    assert {name.split(".")[1] for name in FILES} == LAYERS.keys()


@pytest.mark.parametrize("module", sorted(FILES))
def test_imports_point_down_and_name_nothing_private(module):
    for source, name in imports(module):
        library = source.partition(".")[0]
        assert library != "pickle"
        if library == "jupyseg":
            assert layer(source) <= layer(module), source
            assert not name.startswith("_"), name
        elif layer(module) < LAYERS["widget"]:
            assert library not in ("anywidget", "ipywidgets", "ipycanvas", "traitlets")


def test_there_is_no_import_cycle():
    graph = {module: {source for source, _ in imports(module) if source in FILES} for module in FILES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(FILES)


def test_no_module_reads_a_private_attribute_of_another():
    def private(name):
        return name.startswith("_") and not name.endswith("_")

    attributes = {m: [n for n in ast.walk(tree) if isinstance(n, ast.Attribute)] for m, tree in TREES.items()}
    defined = {
        module: {node.attr for node in attributes[module] if isinstance(node.ctx, ast.Store)}
        | {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
        | {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        for module, tree in TREES.items()
    }
    ours = set(filter(private, set().union(*defined.values())))
    read = [(module, node.attr) for module, nodes in attributes.items() for node in nodes if node.attr in ours]
    assert [(module, name) for module, name in read if name not in defined[module]] == []
