"""Simulation-based calibration (Talts et al. 2018).

When parameters come from the prior and data from the model, the truth's rank among independent
draws of an exact sampler is uniform. Each variance component has a different one of the priors.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import pyimpl
from pyimpl.gamm.bayes import priors
from pyimpl.gamm.bayes.native import NativeSampler
from pyimpl.gamm.bayes.parameters import Parameters
from pyimpl.gamm.bayes.posterior import Posterior
from pyimpl.gamm.bayes.sampling import Sampling
from pyimpl.gamm.model import build_model

FORMULA = "y ~ d + s(x, k=5) + (1 | pair) + (1 | site)"
PRIORS = pyimpl.Priors(
    coefficient_sd=1,
    components={
        "pair": pyimpl.HalfCauchy(1),
        "site": pyimpl.Uniform(2),
        "s(x)": pyimpl.InverseGamma(2, 4),
    },
)
ROW = np.arange(80)
DESIGN = pd.DataFrame(
    {"pair": ROW // 2, "site": ROW % 5, "d": ROW % 2, "x": ROW * 0.618 % 1, "y": ROW % 3 == 0}
)
DRAWS = 49


def ranks(replicates, thin):
    """Each replicate's true parameters and three points of its curve, ranked in (0, 1)."""
    design = build_model(FORMULA, DESIGN, family="binomial").design
    (smooth,), found = design.blueprint.smooths, []
    for seed in range(replicates):
        random = np.random.default_rng([4, seed])
        sds = [abs(random.standard_cauchy()), random.uniform(0, 2), random.gamma(2, 1 / 4) ** -0.5]
        truth = random.normal(size=design.matrices.columns.shape[1])
        truth[smooth.penalised] *= sds[2]
        eta = design.matrices.columns @ truth + random.normal(0, sds[0], 40)[DESIGN["pair"]]
        y = random.binomial(1, special.expit(eta + random.normal(0, sds[1], 5)[DESIGN["site"]]))
        if y.min() == y.max():  # Choosing replicates by their data leaves the ranks uniform.
            continue
        model = build_model(FORMULA, DESIGN.assign(y=y), family="binomial")
        sampling = Sampling(chains=1, burn_in=30 * thin, thin=thin)
        draws = NativeSampler(model, Parameters.of(model, PRIORS), sampling, seed).draws(DRAWS)
        own = truth[np.r_[smooth.fixed, smooth.penalised]]
        true = np.r_[truth[:2], sds, smooth.evaluate(np.linspace(*smooth.range, 3)) @ own]
        below = (Posterior(design.blueprint, draws).reported(3)[0] < true).sum(axis=0)
        found.append((below + random.random(len(true))) / (DRAWS + 1))
    return np.array(found)


def p_value(found):
    """Of the least uniform quantity, allowing for their number. Folding finds a wrong spread."""
    p_values = stats.kstest(np.hstack([found, np.abs(2 * found - 1)]), "uniform").pvalue
    return min(1, len(p_values) * p_values.min())


def test_ranks_are_uniform():
    assert p_value(ranks(30, thin=10)) > 0.01


def test_a_dropped_jacobian_spoils_the_ranks(monkeypatch):
    density = priors.log_density_of_log_sd
    monkeypatch.setattr(priors, "log_density_of_log_sd", lambda prior, x: density(prior, x) - x)
    assert p_value(ranks(12, thin=5)) < 0.01


@pytest.mark.release
def test_ranks_are_uniform_over_500_replicates():
    found = ranks(500, thin=15)
    print(f"{len(found)} replicates, p = {p_value(found):.2f}")
    assert p_value(found) > 0.01
