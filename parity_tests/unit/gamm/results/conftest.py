import warnings

import pandas as pd
import pytest

import pyimpl
from pyimpl.studies import twin_design
from rparity.cases import BUNDLED


@pytest.fixture(scope="session")
def clinic():
    return pd.read_csv(BUNDLED.parent / "data" / "clinic.csv")


@pytest.fixture(scope="session")
def fit_clinic(clinic):
    def fit(formula, **options):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pyimpl.FitWarning)
            return pyimpl.fit_gamm(formula, clinic, **options)

    return fit


@pytest.fixture(scope="session")
def linear_fit(fit_clinic):
    formula = "score ~ arm + s(dose) + (1 + time | patient)"
    return fit_clinic(formula, weights="precision", method="laplace")


@pytest.fixture(scope="session")
def twins():
    return twin_design.simulate(400, prevalence=0.3, variance=2.0, seed=3).data


@pytest.fixture(scope="session")
def twin_fit(twins):
    return pyimpl.fit_gamm("y ~ d + s(x1) + (1 | pair)", twins, family="binomial")
