import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from statsmodels.discrete.conditional_models import ConditionalLogit

from pyimpl.studies.twins import simulate_cohort
from pyimpl.studies.twins.cohort import build_cohort
from pyimpl.studies.twins.matched import conditional_logistic, count_pairs, matched_odds_ratio


def test_the_conditional_analysis_is_statsmodels_conditional_logit():
    births = build_cohort(simulate_cohort(6000), {}).births
    discordant = births[births.groupby("pair")["died"].transform("sum") == 1]
    covariates = discordant[["second", "sga", "male", "breech", "caesarean"]]
    model = ConditionalLogit(discordant["died"], covariates, groups=discordant["pair"])
    reference = model.fit(method="newton")
    found = conditional_logistic(births)
    expected = np.exp([reference.params["second"], *reference.conf_int().loc["second"]])
    assert [found["odds_ratio"], found["lower"], found["upper"]] == pytest.approx(
        expected, rel=1e-5
    )


def test_a_covariate_with_an_infinite_coefficient_leaves_the_odds_ratio_finite():
    # Only the second died in 9 pairs and only the first in 3; in 3 of the 9 it alone was breech.
    died = np.array([[0, 1]] * 9 + [[1, 0]] * 3).ravel()
    found = conditional_logistic(pd.DataFrame({"died": died, "breech": died * (np.arange(24) < 6)}))
    assert found["odds_ratio"] == pytest.approx(6 / 3)
    assert "9 of 12 discordant pairs, since breech" in found["note"]


def test_the_matched_limits_are_exact():
    shares = np.array([83 / 114, *binomtest(83, 114).proportion_ci()])
    assert matched_odds_ratio(83, 31) == pytest.approx(shares / (1 - shares))
    edge = 0.025 ** (1 / 5)
    assert matched_odds_ratio(5, 0) == pytest.approx((np.inf, edge / (1 - edge), np.inf))
    assert matched_odds_ratio(0, 5) == pytest.approx((0, 0, (1 - edge) / edge))
    assert np.isnan(matched_odds_ratio(0, 0)).all()


def test_pairs_are_counted_by_who_died():
    births = pd.DataFrame(
        {
            "pair": np.repeat(range(5), 2),
            "second": [0, 1] * 5,
            "died": [0, 1, 0, 1, 1, 0, 1, 1, 0, 0],
            "birthweight": np.outer([1, 2, 3, 4, 5], [1100, 1000]).ravel(),
        }
    )
    found = count_pairs(births)
    assert (found["only_second_died"], found["only_first_died"]) == (2, 1)
    assert (found["per_1000_second"], found["per_1000_first"]) == (600, 400)
    assert found["matched_odds_ratio"] == pytest.approx(2)
    assert found["collinearity"] == pytest.approx(-1)
