"""Rules of the codebase that neither ruff nor import-linter checks."""

import ast
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]


def parse_modules(directory_name):
    return [ast.parse(path.read_bytes()) for path in (ROOT / directory_name).rglob("*.py")]


def test_public_class_names_are_unique():
    name_counts = Counter(
        node.name
        for module in parse_modules("stagefx")
        for node in module.body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert "Engine" in name_counts
    assert [name for name, count in name_counts.items() if count > 1] == []


def test_package_initializers_import_nothing():
    """Imports in `__init__.py` would slow start-up and could load OpenCV and SDL in one process."""
    paths = list((ROOT / "stagefx").rglob("__init__.py"))
    assert paths
    assert [path for path in paths if len(ast.parse(path.read_bytes()).body) > 1] == []
