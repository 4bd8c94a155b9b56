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
    for path in set((PACKAGE / layer).glob("*.py")) - {PACKAGE / "__main__.py"}:
        for top, *rest in imported_modules(path):
            assert layer in OWNERS.get(top, [layer]), f"{path} imports {top}"
            if top == "lvsgls" and rest and rest[0] in LAYERS:
                assert LAYERS.index(rest[0]) <= LAYERS.index(layer), f"{path} imports {rest}"


@pytest.mark.parametrize("name", lvsgls.__all__)
def test_every_public_name_is_documented(name):
    assert getattr(lvsgls, name).__doc__
