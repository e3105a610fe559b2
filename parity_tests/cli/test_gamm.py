import dataclasses
import io
import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyimpl
from pyimpl.studies import twin_design
from rparity.cases import BUNDLED
from rparity.cli import main
from rparity.gamm_analysis.notations import read_knots, read_prior, with_random

CLINIC = pd.read_csv(BUNDLED.parent / "data" / "clinic.csv")
COUNTS = "count ~ arm + s(dose, k=6) + (1 | patient)"
POISSON = ("--family", "poisson")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CLINIC.to_csv("data.csv", index=False)


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        found = main(["gamm", "data.csv", *arguments])
        output = capsys.readouterr()
        assert found == status, output.err
        return json.loads(output.out) if "--json" in arguments else output

    return run


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_json_gives_the_library_s_numbers(run):
    fit = pyimpl.fit_gamm(COUNTS, CLINIC, family="poisson")
    found = run(COUNTS, *POISSON, "--json")
    assert found["params"] == pytest.approx(fit.params.to_dict())
    assert found["bse"] == pytest.approx(fit.bse.to_dict())
    assert fit.summary() in run(COUNTS, *POISSON).out


def test_a_whole_analysis_from_options(run):
    table = CLINIC.assign(age=CLINIC["age"].mask(CLINIC.index > 352, 999))
    table.to_csv("data.csv", index=False)
    found = run(
        *("score ~ arm + age + s(dose, k=5)", "--random", "~1 | patient", "--ml", "--json"),
        *("--where", "time > -1", "--missing", "age=999", "--reference", "arm=Low"),
        *("--weights", "precision", "--knots", "dose=1,3,5,7,9", "--save", "model.fit"),
    )
    rows = CLINIC[60:353]
    formula = "score ~ relevel(factor(arm), ref='Low') + age + s(dose, k=5) + (1 | patient)"
    knots = {"dose": [1, 3, 5, 7, 9]}
    fit = pyimpl.fit_gamm(formula, rows, reml=False, weights="precision", knots=knots)
    assert list(found["params"].values()) == pytest.approx(list(fit.params))
    assert "armLow" not in found["params"]
    assert found["rows"]["dropped"] == {"not time > -1": 60}
    np.testing.assert_allclose(pyimpl.load("model.fit").predict(rows), fit.predict(rows))


def test_knots_at_quantiles(run):
    knots = {"dose": twin_design.quantile_knots(CLINIC["dose"], 6)}
    fit = pyimpl.fit_gamm(COUNTS, CLINIC, family="poisson", knots=knots)
    found = run(COUNTS, *POISSON, "--knots", "dose=quantiles", "--json")
    assert found["strata"][0]["fits"]["quadrature"]["llf"] == pytest.approx(fit.llf, abs=1e-8)


@pytest.mark.parametrize(
    ("random", "terms"),
    [
        ("~1|g", "(1 | g)"),
        ("random = ~ 1 + x | g/h", "(1 + x | g/h)"),
        ("~(1|g) + (0 + x|h)", "(1 | g) + (0 + x | h)"),
        ("list(g = ~1, h = ~x)", "(1 | g) + (x | h:g)"),
    ],
)
def test_r_s_random_argument(random, terms):
    assert with_random("y ~ x", random) == f"y ~ x + {terms}"


@pytest.mark.parametrize(
    ("text", "prior"),
    [
        ("uniform", "uniform"),
        ("half-Cauchy(5)", pyimpl.HalfCauchy(5)),
        ("uniform(0, 10)", pyimpl.Uniform(10)),
        ("inverse gamma(1, 0.5)", pyimpl.InverseGamma(1, 0.5)),
    ],
)
def test_a_prior_with_its_parameters(text, prior):
    assert read_prior(text) == prior


def test_knots_as_in_r():
    assert read_knots(["`birth weight` = c(1, 2.5)"]) == {"birth weight": [1, 2.5]}


def test_methods_side_by_side_on_rare_events(run):
    twin_design.simulate(1000, seed=1).data.to_csv("data.csv", index=False)
    arguments = ("y ~ d + s(x2, k=6) + (1 | pair)", "--family", "binomial")
    methods = ("--method", "laplace", "--method", "auto")
    found = run(*arguments, *methods, "--json")
    (stratum,) = found["strata"]
    assert stratum["trusted"] == "quadrature"
    assert found["params"] == stratum["fits"]["quadrature"]["params"]
    assert "variances" in stratum["agreement"]["laplace"]["verdict"]
    text = run(*arguments, *methods).out
    assert "Do the methods match each other?" in text
    assert "Trust quadrature." in text
    assert "Does Python match R?" not in text


def test_methods_are_close_on_large_counts_and_get_only_their_own_options(run):
    methods = ("--method", "pql", "--method", "quadrature", "--dispersion", "1")
    (stratum,) = run("successes ~ dose + (1 | clinic)", *POISSON, *methods, "--json")["strata"]
    fixed = pyimpl.fit_gamm(
        "successes ~ dose + (1 | clinic)", CLINIC, "poisson", method="pql", dispersion=1
    )
    assert stratum["fits"]["pql"]["bse"] == pytest.approx(fixed.bse.to_dict())
    assert stratum["agreement"]["pql"]["verdict"] == "close"


def test_a_failed_stratum_does_not_stop_the_others(run):
    site = np.where(CLINIC.index < 1, "tiny", CLINIC["sex"])
    CLINIC.assign(site=np.where(CLINIC.index == 5, None, site)).to_csv("data.csv", index=False)
    found = run("score ~ dose + (1 | patient)", "--by", "site", "--json", status=2)
    strata = {stratum["name"]: stratum for stratum in found["strata"]}
    assert strata["site=tiny"]["failures"]
    assert found["rows"]["dropped"] == {"missing value in site": 1}
    men = CLINIC[(site == "male") & (CLINIC.index != 5)]
    fit = pyimpl.fit_gamm("score ~ dose + (1 | patient)", men)
    assert found["params"]["site=male: dose"] == pytest.approx(fit.params["dose"])


def test_strata_with_different_reference_levels_are_pointed_out(run):
    where = "sex == 'male' | arm != 'Low'"
    output = run("score ~ arm", "--by", "sex", "--reference", "arm=Low", "--where", where)
    assert "same first level of arm" in output.out


def test_the_report_keeps_labels_as_text_and_holds_no_cluster(run):
    arm = CLINIC["arm"].replace("Low", "z<script>z</script>")
    table = CLINIC.assign(arm=arm, patient="secret-" + CLINIC["patient"])
    table.rename(columns={"sex": "=sex"}).to_csv("data.csv", index=False)
    methods = ("--method", "auto", "--method", "pql")
    run(COUNTS, *POISSON, *methods, "--by", "=sex", "--out", "out", "--save", "fits/m.fit")
    files = contents("out")
    assert b"<script>" not in files["report.html"]
    assert b"&lt;script&gt;" in files["report.html"]
    assert not any(b"secret" in content for content in files.values())
    assert b"\n=" not in files["coefficients.csv"]
    assert len(pd.read_csv("out/curves.csv")) == 2 * 2 * 200
    assert pyimpl.load("fits/m-=sex=male-pql.fit").method == "pql"


@pytest.mark.parametrize("stem", ["secret", "o'secret", "\\'\"secret"])
def test_a_cluster_that_a_message_quotes_is_kept_out_of_the_report(run, stem):
    patient = stem + CLINIC["patient"]
    alone = patient == patient[0]
    patient = patient.mask(CLINIC.index == len(CLINIC) - 1, patient.str.upper())
    CLINIC.assign(patient=patient, alone=alone).to_csv("data.csv", index=False)
    methods = ("--method", "auto", "--method", "pql")
    output = run(
        "count ~ dose + (1 | patient)", *POISSON, *methods, "--by", "alone", "--out", "o", status=2
    )
    assert "SECRET" in output.out
    files = contents("o")
    assert b"only the cluster &lt;label&gt; in the rows" in files["report.html"]
    assert b"the labels &lt;label&gt; and &lt;label&gt;," in files["report.html"]
    assert not any(b"secret" in content.lower() for content in files.values())


def test_no_convergence_is_said_and_sets_the_status(run, monkeypatch):
    stopped = dataclasses.replace(pyimpl.fit_gamm("score ~ dose", CLINIC), converged=False)
    monkeypatch.setattr(pyimpl, "fit_gamm", lambda **_: stopped)
    assert "Converged: NO" in run("score ~ dose", status=4).out
    assert run("score ~ dose", "--json", status=4)["strata"][0]["trusted"] is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["score ~ doze"], "mean dose?"),
        (["score ~ dose +"], "^"),
        (["score ~ dose", "--family", "gamma"], "'gamma'"),
        (["score ~ dose", "--method", "mcmc"], "'mcmc'"),
        (["score ~ dose", "--random", "patient"], "'~1 | g'"),
        (["score ~ s(dose)", "--knots", "dose=1,two"], "'dose=1,two'"),
        (["score ~ dose", "--knots", "dose=quantiles"], "s(dose)"),
        (["score ~ dose", "--by", "hour"], "360 strata"),
        (["score ~ dose", "--by", "sexx"], "mean 'sex'?"),
        (["score ~ dose", "--prior", "uniform"], "--prior applies only to --method bayes"),
        (["score ~ dose", "--prior", "uniform(1, 2)"], "uniform(0, UPPER)"),
        (["score ~ dose", "--include-data"], "add --against-r"),
        (["score ~ sex", "--by", "sex"], "sex=female: sex has only the level"),
        (["score ~ dose", "--save", "./data.csv"], "would overwrite the data"),
        (["score ~ dose", "--save", "out/report.html"], "give --save another name"),
    ],
)
def test_bad_input_gets_a_sentence_and_leaves_everything_whole(run, arguments, message):
    Path("out").mkdir()
    Path("out/report.html").write_text("earlier")
    data = Path("data.csv").read_bytes()
    output = run(*arguments, "--out", "out", status=2)
    assert message in output.err
    assert not output.out
    assert contents("out") == {"report.html": b"earlier"}
    assert Path("data.csv").read_bytes() == data


def test_a_label_that_the_terminal_cannot_show_is_escaped(monkeypatch):
    CLINIC.replace({"arm": {"Low": "Léger"}}).to_csv("data.csv", index=False)
    terminal = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr(sys, "stdout", terminal)
    assert main(["gamm", "data.csv", "score ~ 0 + arm"]) == 0
    assert rb"armL\xe9ger" in terminal.buffer.getvalue()


def test_data_with_the_name_of_an_output_are_safe(capsys):
    Path("data.csv").rename("curves.csv")
    before = contents(".")
    assert main(["gamm", "curves.csv", "score ~ dose", "--out", "."]) == 2
    assert "would overwrite the data" in capsys.readouterr().err
    assert contents(".") == before


@pytest.mark.live
def test_against_r_audits_laplace_where_r_has_no_quadrature(run):
    formula = "successes ~ s(dose, k=5) + (1 | clinic)"
    found = run(formula, *POISSON, "--against-r", "--out", "out", "--json")
    (case,) = found["audit"]["cases"]
    assert (case["name"], case["verdict"]) == ("laplace", "agree")
    (stratum,) = found["strata"]
    assert (list(stratum["fits"]), stratum["trusted"]) == (["quadrature", "laplace"], "quadrature")
    report = Path("out/report.html").read_text()
    assert "R has no equal of quadrature" in report
    assert "Do the methods match each other?" in report


def test_a_cluster_that_a_filter_names_stays_out_of_the_report(run):
    run("score ~ age + (1 | patient)", "--where", "patient != 'p17'", "--out", "report")
    page = Path("report/report.html").read_text(encoding="utf-8")
    assert "Dropped 6: excluded by a filter on patient" in page
    assert not re.search(r"\bp17\b", re.sub(r"base64,[^\"]*", "", page))


def test_strata_may_be_those_of_the_weights(run):
    CLINIC.assign(copies=CLINIC.index % 2 + 1).to_csv("data.csv", index=False)
    assert "copies=2" in run("score ~ age", "--weights", "copies", "--by", "copies").out
