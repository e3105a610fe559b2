import pytest
import typer

from rparity.cli import app
from rparity.keywords import KEYWORDS, as_options


@pytest.mark.parametrize(
    ("python", "shell"),
    [
        ('chains= is not an option of method="pql".', "--chains is not an option of --method pql."),
        ("It can't run; use sampler='pymc'.", "It can't run; use --sampler pymc."),
        ("dispersion=-1.5 fails, so set seed=3.", "--dispersion -1.5 fails, so set --seed 3."),
        ("Give bounds=(500, 5500).", "Give --bounds 500 5500."),
        ("missing=[0, 99] or keep_outliers=True", "--missing 0 --missing 99 or --keep-outliers"),
    ],
)
def test_a_keyword_becomes_its_option(python, shell):
    assert as_options(python) == shell


@pytest.mark.parametrize(
    "message",
    [
        "Column 'method=1' has 'seed=' in row 2.",
        "s(x, knots=3) is not supported.",
        "Unexpected '='.\n  y ~ x, family='binomial'\n  ^",
        "No rows are left after the filter method==1, or with method=caesarean.",
    ],
)
def test_the_user_s_text_is_left_alone(message):
    assert as_options(message) == message


def test_every_keyword_has_its_option():
    def options(command):
        yield from (name for parameter in command.params for name in parameter.opts)
        for subcommand in getattr(command, "commands", {}).values():
            yield from options(subcommand)

    known = set(options(typer.main.get_command(app)))
    assert {as_options(f"{keyword}=") for keyword in KEYWORDS} - known == set()
