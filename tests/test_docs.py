"""Checks of the manual against the product."""

import re
from pathlib import Path

import pytest

from stagefx.show.loader import parse_show
from stagefx.show.schema.root import Show

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text("utf-8")
    for path in (ROOT / "README.md", ROOT / "models/README.md", *sorted(ROOT.glob("docs/*.md")))
}
MANUAL = "\n".join(PAGES.values())


@pytest.mark.parametrize(
    "text", re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL), ids=lambda text: text[:8]
)
def test_each_yaml_example_is_valid_show(text):
    assert parse_show(text, Path("show.yaml")) != Show()


def test_every_show_key_is_documented():
    schema = Show.model_json_schema()
    keys = {key for section in (schema, *schema["$defs"].values()) for key in section.get("properties", ())}
    assert {key for key in keys if not re.search(rf"[`.]{key}`|\b{key}:", MANUAL)} == set()


def test_every_relative_link_target_exists():
    links = [
        path.parent / target for path, text in PAGES.items() for target in re.findall(r"\]\(([^)#]+)", text)
    ]
    assert links
    assert [link for link in links if not link.exists()] == []
