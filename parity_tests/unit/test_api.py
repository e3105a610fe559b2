"""The API page, which is what a release promises, agrees with the code."""

import ast
import importlib
import inspect
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
_, *SECTIONS = re.split(r"^## `(.+)`$", (ROOT / "docs/api.md").read_text(), flags=re.MULTILINE)
PROMISED = {
    module: dict(re.findall(r"^\| `(\w+)(\(.*?\))?` \|", section, re.MULTILINE))
    for module, section in zip(SECTIONS[::2], SECTIONS[1::2], strict=True)
}


def signature_of(text):
    namespace = {}
    exec(f"def function{text}: pass", namespace)
    return inspect.signature(namespace["function"])


@pytest.mark.parametrize("module_name", PROMISED)
def test_the_page_has_each_public_name_with_its_arguments(module_name):
    module, promised = importlib.import_module(module_name), PROMISED[module_name]
    assert set(promised) == set(getattr(module, "__all__", promised.keys() & vars(module).keys()))
    for name, arguments in filter(all, promised.items()):
        written = signature_of(arguments).parameters.values()
        actual = inspect.signature(getattr(module, name)).parameters.values()
        assert [(p.name, p.kind) for p in written] == [(p.name, p.kind) for p in actual], name
        for shown, real in zip(written, actual, strict=True):
            assert shown.default in (..., real.default), (name, shown.name)


def test_the_examples_import_only_what_is_promised():
    manual = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    imports = re.findall(r"^from (?:pyimpl|rparity|rbridge)\b.* import .*", manual, re.MULTILINE)
    used = {
        f"{statement.module}.{alias.name}"
        for statement in ast.parse("\n".join(imports)).body
        for alias in statement.names
    }
    names = {f"{module}.{name}" for module, members in PROMISED.items() for name in members}
    assert used - names - set(PROMISED) == set()
