"""Collects case files as tests. pytest loads this in every project, so it imports nothing heavy."""

import os
import re
from collections.abc import Generator, Iterator
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from rbridge import Session

    from .verdicts import Outcome

# Each choice of --rparity-live adds a pace to those before it.
_LIVE = ("none", "quick", "routine", "long")
_OUTCOMES = pytest.StashKey[list["Outcome"]]()
_SESSION = pytest.StashKey["Session"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rparity", "parity with R")
    add = group.addoption
    add(
        "--rparity-live",
        choices=_LIVE,
        default="none",
        help="also ask R afresh for the cases of this pace and quicker",
    )
    add("--rparity-r", choices=("managed", "system"), default="managed", help="which R to ask")
    add("--rparity-strict", action="store_true", help="accept only the verdict `agree`")
    add("--rparity-record", action="store_true", help="write the golden files of assert_parity")
    add("--rparity-out", metavar="DIR", type=Path, help="write report.html and audit.json here")
    parser.addini("rparity_cases", "folders whose .toml files are cases", type="paths")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "live: needs a live R, and may not be skipped in CI")
    config.stash[_OUTCOMES] = []


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> "CaseFile | None":
    folders = [folder.resolve() for folder in parent.config.getini("rparity_cases")]
    is_case = file_path.suffix == ".toml" and file_path.name != "pyproject.toml"
    if is_case and file_path.parent.resolve() in folders:
        return CaseFile.from_parent(parent, path=file_path)
    return None


class CaseFile(pytest.File):
    def collect(self) -> Iterator["CaseTest"]:
        from pyimpl.errors import InputError

        from .cases import load_case

        try:
            case = load_case(self.path)
        except (InputError, OSError) as error:
            raise self.CollectError(str(error)) from None
        yield CaseTest.from_parent(self, name="recorded", case=case)
        if _asks_r(self.config, case.pace):
            test = CaseTest.from_parent(self, name="live", case=case)
            test.add_marker("live")
            yield test


class CaseTest(pytest.Item):
    def __init__(self, *, case: Any, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.case = case

    def runtest(self) -> None:
        from pyimpl.errors import InputError

        from .auditing import audit_case

        try:
            outcome = audit_case(self.case, _session(self.config) if self.name == "live" else None)
        except InputError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        self.config.stash[_OUTCOMES].append(outcome)
        if not outcome.passes(strict=self.config.option.rparity_strict):
            pytest.fail(outcome.explain(), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.case.name} ({self.name})"


@pytest.fixture
def r_session(pytestconfig: pytest.Config) -> "Session":
    """The live R of this test run, with a fresh transcript and time limit."""
    session = _session(pytestconfig)
    session.begin()
    return session


@pytest.fixture
def assert_parity(request: pytest.FixtureRequest) -> Any:
    """`rparity.assert_parity`, under this run's --rparity options and in its report."""
    from .storage import digest
    from .testing import ParityError
    from .testing import assert_parity as check

    config = request.config
    test = request.node.nodeid.partition("::")[2]  # With its class, if it has one.
    name = re.sub(r"[^\w.-]+", "-", f"{request.path.stem}-{test}").strip("-")
    if "[" in test:  # Parameters may differ only in what a file's name cannot hold.
        name = f"{name[:100]}-{digest(test)[:8]}"
    endings = chain([""], (f".{call}" for call in count(2)))
    defaults = {
        "live": _asks_r(config, "routine"),
        "record": config.option.rparity_record,
        "session": _session(config),
    }

    def check_and_keep(*arguments: Any, **options: Any) -> "Outcome":
        __tracebackhide__ = True
        options.setdefault("golden", request.path.parent / "golden" / f"{name}{next(endings)}.json")
        try:
            outcome = check(*arguments, **defaults | options)
        except ParityError as error:
            config.stash[_OUTCOMES].append(error.outcome)
            raise
        config.stash[_OUTCOMES].append(outcome)
        return outcome

    return check_and_keep


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """A CI run that skipped R would look like one that agreed with it."""
    report = yield
    # Other projects have a marker `live` of their own, which is none of our business.
    uses_r = "r_session" in getattr(item, "fixturenames", ()) or (
        item.get_closest_marker("live") and item.config.getini("rparity_cases")
    )
    if report.skipped and uses_r and os.environ.get("CI", "").lower() not in ("", "0", "false"):
        report.outcome = "failed"
        report.longrepr = f"A live test may not be skipped in CI: {report.longrepr}"
        vars(report).pop("wasxfail", None)
    return report


def pytest_sessionfinish(session: pytest.Session) -> None:
    config = session.config
    if config.option.rparity_out and config.stash[_OUTCOMES]:
        from .auditing import Audit
        from .report import write_outputs

        # A case that ran both ways is reported once, by its worse outcome or else its live one.
        ranked = sorted(
            config.stash[_OUTCOMES], key=lambda o: (o.case.name, o.verdict.rank, o.live)
        )
        outcomes = list({outcome.case.name: outcome for outcome in ranked}.values())
        audit = Audit(outcomes, config.option.rparity_strict)
        write_outputs(config.option.rparity_out, title="Python against R", audit=audit)


def _asks_r(config: pytest.Config, pace: str) -> bool:
    return _LIVE.index(pace) <= _LIVE.index(config.option.rparity_live)


def _session(config: pytest.Config) -> "Session":
    if _SESSION not in config.stash:
        from rbridge import Session

        config.stash[_SESSION] = Session(config.option.rparity_r)
        config.add_cleanup(config.stash[_SESSION].close)
    return config.stash[_SESSION]
