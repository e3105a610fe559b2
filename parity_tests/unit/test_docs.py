"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import typer

from pyimpl.studies import twin_design
from pyimpl.studies.mixture_designs import draw_design
from rparity.cli import app, main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    """The arguments of each `rparity` command in the page's shell examples."""
    script = "".join(examples(page, "sh")).replace("\\\n", " ")
    for name, value in re.findall(r'^(\w+)="(.*)"$', script, re.MULTILINE):
        script = script.replace(f"${name}", value)
    lines = re.findall(r"(?:^|&& )rparity (.*)", script, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


COMMANDS = [arguments for page in PAGES for arguments in commands(page)]
# The audits are steps of the release checks, and the studies take minutes or hours.
ANALYSES = [arguments for arguments in COMMANDS if arguments[0] in ("gamm", "mixture")]


@pytest.mark.filterwarnings("ignore::pyimpl.FitWarning")
@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), namespace)


@pytest.mark.parametrize("arguments", COMMANDS, ids=shlex.join)
def test_commands_are_understood(arguments):
    command, rest = typer.main.get_command(app), list(arguments)
    while hasattr(command, "commands"):
        command = command.commands[rest.pop(0)]
    assert command.make_context("rparity", rest).args == []


@pytest.mark.release
@pytest.mark.parametrize("arguments", ANALYSES, ids=shlex.join)
def test_analyses_run_on_files_such_as_they_describe(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    twins = twin_design.simulate(pairs=300, prevalence=0.5).data
    twins.rename(columns={"x1": "x", "pair": "g"}).to_csv("data.csv")
    twins.assign(
        died=twins["y"],
        second=twins["d"],
        birthweight=(400 + 3000 * twins["x1"]).round(),
        gestation=(22 + 20 * twins["x2"]).round(),
        stratum=twins["pair"] % 2,
    ).to_csv("twins.csv")
    pd.DataFrame({"birthweight": draw_design("A", 2000), "plurality": 1}).to_csv("births.csv")
    assert main(arguments) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], name


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {
        ".".join(marker.parent.relative_to(ROOT).parts)
        for top in ("pyimpl", "rbridge", "rparity")
        for marker in (ROOT / top).rglob("__init__.py")
    }
    assert set(listed) == found | {"rparity.fixtures"}
