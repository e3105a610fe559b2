"""The choice of a reference for a model, and what the bundled GAMM cases rest on."""

import pandas as pd
import pytest
from rparity.fixtures import gamm_data

from pyimpl.errors import InputError
from rparity.cases import Case, find_cases, load_case
from rparity.comparisons import gamm

TABLE = pd.DataFrame(columns=["y", "x", "g"])


@pytest.mark.parametrize(
    ("terms", "options", "audited", "reference"),
    [
        ("s(x) + (1 | g)", {"family": "gaussian", "method": "exact"}, "laplace", "gamm4"),
        ("x + (x | g)", {"method": "laplace"}, "laplace", "lme4"),
        ("s(x, fx=TRUE)", {"method": "laplace"}, "laplace", "glm"),
        ("x + (1 | g)", {"method": "quadrature"}, "quadrature", "lme4"),
        ("s(x) + (1 | g)", {"method": "quadrature"}, "laplace", "gamm4"),
        ("x + (x | g)", {"method": "quadrature"}, "laplace", "lme4"),
        ("s(x) + (1 | g)", {"method": "pql"}, "pql", "glmmPQL"),
        ("s(x) + (1 | g)", {"method": "pql", "dispersion": 1}, "pql", "gamm"),
        ("s(x) + (1 | g)", {"method": "pql", "reml": True}, "pql", "lme"),
    ],
)
def test_a_users_model_gets_the_reference_that_fits_it(terms, options, audited, reference):
    case = gamm.case_for(TABLE, f"y ~ {terms}", **{"family": "binomial"} | options)
    assert (case.estimator["method"], case.reference["name"]) == (audited, reference)


@pytest.mark.parametrize(
    ("settings", "quoted"),
    [
        ({"model": {"family": "poisson"}}, "no formula"),
        ({"model": {"formula": "y ~ x", "link": "log"}}, "'link'"),
        ({"estimator": {"method": "agq"}}, "'agq'"),
        ({"estimator": {"reml": True}}, "reml = true"),
        ({"reference": {"name": "glmmPQL"}}, "'glmmPQL'.*use lme4 or gamm4"),
    ],
)
def test_a_faulty_case_is_refused_by_name(settings, quoted):
    model = {"formula": "y ~ x + (1 | g)", "family": "poisson"}
    with pytest.raises(InputError, match=quoted):
        gamm.fit(Case("faulty", "gamm", TABLE, **{"model": model} | settings))


def test_the_script_regenerates_the_simulated_data():
    for name, table in gamm_data.tables().items():
        pd.testing.assert_frame_equal(pd.read_csv(gamm_data.FOLDER / name), table)


def test_every_feature_of_the_estimators_has_a_case():
    cases = [case for case in map(load_case, find_cases()) if case.kind == "gamm"]
    features = [
        *("exact", "laplace", "quadrature", "pql", "ml", "reml"),
        *("dispersion fixed", "dispersion estimated", "offset", "weights", "knots"),
        *("gaussian", "binomial", "poisson", "quasibinomial", "quasipoisson"),
        *("link logit", "link probit", "link cloglog", "binomial counts", "labelled response"),
        *("no random term", "correlated slopes", "uncorrelated slopes"),
        *("nested factors", "crossed factors", "factor by", "numeric by"),
        *("smooth tp", "smooth cr", "smooth cc"),
    ]
    assert set(features) - {feature for case in cases for feature in case.covers} == set()
