import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pyimpl
from pyimpl import HalfCauchy, InputError, InverseGamma, Priors, Uniform
from pyimpl.gamm.bayes.parameters import Parameters
from pyimpl.gamm.bayes.priors import log_density_of_log_sd
from pyimpl.gamm.model import build_model


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    values = pd.DataFrame(random.normal(size=(60, 3)), columns=["y", "x", "z"])
    return values.assign(g=np.arange(60) // 6, event=np.arange(60) % 3 == 0)


@pytest.mark.parametrize(("on", "power"), [("sd", 1), ("variance", 2)])
@pytest.mark.parametrize(
    ("kind", "arguments", "law"),
    [
        (HalfCauchy, [3], stats.halfcauchy(scale=3)),
        (Uniform, [9], stats.uniform(0, 9)),
        (InverseGamma, [2, 0.5], stats.invgamma(2, scale=0.5)),
    ],
)
def test_the_density_of_a_log_sd_is_the_slope_of_its_distribution(kind, arguments, law, on, power):
    points, step = np.array([-1.0, -0.2, 0.5, 1.0]), 1e-5
    slopes = law.cdf(np.exp(power * (points + step))) - law.cdf(np.exp(power * (points - step)))
    ours = [log_density_of_log_sd(kind(*arguments, on=on), point) for point in points]
    assert np.ptp(ours - np.log(slopes)) < 1e-6


def test_the_defaults_are_the_twin_papers(table):
    model = build_model("event ~ x + (1 | g)", table, family="binomial")
    found = {
        name: Parameters.of(model, Priors.of(name)) for name in (None, "uniform", "Inverse Gamma")
    }
    assert [parameters.priors[0] for parameters in found.values()] == [
        HalfCauchy(25, "sd"),
        Uniform(100, "sd"),
        InverseGamma(0.001, 0.001, "variance"),
    ]
    assert found[None].coefficient_sds.tolist() == [1000, 1000]
    assert "half-Cauchy(25) on the SD of g" in found[None].describe()


def test_gaussian_defaults_follow_the_units_and_given_scales_do_not(table):
    priors = Priors(components={"Residual": Uniform(7)})
    formula = "y ~ x + (x || g)"
    before, after = (
        Parameters.of(build_model(formula, data), priors)
        for data in (table, table.assign(y=1000 * table["y"], x=table["x"] / 10))
    )
    ratios = [
        new.scale / old.scale for new, old in zip(after.priors[:2], before.priors, strict=False)
    ]
    assert ratios == pytest.approx([1000, 10_000])
    assert after.coefficient_sds / before.coefficient_sds == pytest.approx([1000, 10_000])
    assert after.priors[2] == before.priors[2] == Uniform(7)


def test_correlation_matrices_are_uniform(table):
    """The density of a point is the Jacobian of the map from it to the correlations."""
    parameters = Parameters.of(build_model("y ~ (x + z | g)", table), Priors())

    def correlations(angles):
        factor = parameters.factors(np.r_[np.zeros(4), angles])[0]
        assert np.diag(factor @ factor.T) == pytest.approx(1)
        return (factor @ factor.T)[np.tril_indices(3, -1)]

    gaps = []
    for angles in np.random.default_rng(1).normal(size=(4, 3)):
        steps = [correlations(angles + h) - correlations(angles - h) for h in 1e-6 * np.eye(3)]
        gaps.append(parameters.log_prior(np.r_[np.zeros(4), angles]) - np.linalg.slogdet(steps)[1])
    assert np.ptp(gaps) < 1e-6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda: {"prior": "cauchy"}, "'cauchy' is not known"),
        (lambda: {"prior": HalfCauchy(-1)}, "scale cannot be -1"),
        (lambda: {"prior": Uniform(on="precision")}, "on 'precision'"),
        (lambda: {"prior": Priors(components={"pair": "uniform"})}, "no variance component 'pair'"),
        (lambda: {"sampler": "stan"}, "'stan' is not known"),
        (lambda: {"chains": 0}, "chains cannot be 0"),
        (lambda: {"draws": 100}, "no option 'draws'"),
        (lambda: {"iterations": 100, "thin": 50}, "too few draws"),
        (lambda: {"seed": -1}, "seed cannot be -1"),
        (lambda: {"sampler": "native"}, "has 2 effects"),
    ],
)
def test_bad_options_are_named(table, options, message):
    with pytest.raises(InputError, match=message):
        pyimpl.fit_gamm("y ~ x + (x | g)", table, method="bayes", **options())
