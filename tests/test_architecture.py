import ast
from pathlib import Path

import pytest

import lvsgls

PACKAGE = Path(lvsgls.__file__).parent
LAYERS = [
    *("core", "storage", "data", "vocabulary", "classifiers", "reduction", "encoders", "descriptors"),
    *("pipeline", "studies", "reporting", "config", "sweeps", "cli"),
]
OWNERS = {"matplotlib": ["reporting"], "hydra": ["config"], "omegaconf": ["config"]}


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_flow_one_way(layer):
    for path in (PACKAGE / layer).rglob("*.py"):
        for top, *rest in imported_modules(path):
            assert layer in OWNERS.get(top, [layer]), f"{path} imports {top}"
            if top == "lvsgls" and rest and rest[0] in LAYERS:
                assert LAYERS.index(rest[0]) <= LAYERS.index(layer), f"{path} imports {rest}"


def test_no_module_stands_outside_the_layers():
    assert {path.stem for path in PACKAGE.glob("*.py")} == {"__init__", "__main__"}
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)
