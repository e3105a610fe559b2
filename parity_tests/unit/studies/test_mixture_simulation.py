import numpy as np
import pandas as pd
import pytest

from pyimpl.studies.mixture_exhibits import calibration, count_votes
from pyimpl.studies.mixture_simulation import choose_order, mixture_simulation, pool_samples
from pyimpl.studies.runner import Runner


def test_cutting_invents_components_and_the_truncated_likelihood_removes_them():
    study = mixture_simulation(
        designs="A", sizes=[100_000], samples=3, repetitions=0, runner=Runner(1)
    )
    correct = study.tables["correct-orders"].droplevel(["design", "size"])
    assert correct["bic"].to_dict() == {"paper": 0, "truncated": 3, "uncut": 3}
    assert correct["looks_cut_off"].to_dict() == {"paper": 3, "truncated": 0, "uncut": 0}
    assert "calibration" not in study.tables


def test_a_sample_does_not_depend_on_what_else_is_run():
    options = {"scenarios": ["uncut"], "samples": 2, "repetitions": 0, "runner": Runner(1)}
    samples = mixture_simulation(designs=["C", "B"], sizes=[400, 300], **options).tables["samples"]
    assert samples.iloc[-1].to_dict() == pytest.approx(choose_order("uncut", "C", 400, 2, seed=0))
    assert samples["loglik_1"].is_unique


def test_overlapping_samples_of_a_whole_population_agree():
    whole = pd.DataFrame(pool_samples("uncut", 1, 1, samples=3, size=20_000, seed=0))
    assert not whole["left_out"].any()
    assert (whole["sd"] < 1e-3 * whole["estimate"]).all()
    third = whole[whole["parameter"] == "mean 3"].set_index("procedure")
    assert third["truth"].to_dict() == {"rparity": 3170, "rising-mean": 3170}


def test_votes_are_counted_by_criterion():
    cell = {"scenario": "paper", "design": "B", "size": 9}
    chosen = {"flic": [2, 3, 3], "bic": [2, 2, 3], "aic": [4, 4, 4]}
    votes = count_votes(pd.DataFrame(cell | chosen | {f"loglik_{k}": 0 for k in range(1, 5)}))
    assert votes[["k1", "k2", "k3", "k4", "correct"]].to_numpy().tolist() == [
        [0, 1, 2, 0, 2],
        [0, 2, 1, 0, 1],
        [0, 0, 0, 3, 0],
    ]


def test_calibration_uses_equations_6_and_7():
    # The error's SD is 5 / √25 = 1, so an interval reaches C, or C + 1 with the bias.
    key = {"scenario": "paper", "population": np.inf, "procedure": "rparity"}
    parts = {"truth": 0, "sd": 5, "bias": 1, "repetition": [1, 1, 2, 2]}
    centres = {"estimate": [2.2, -9, -9, 5.9], "mean_of_all": [3, -3.7, 9, 5.9]}
    table = calibration(pd.DataFrame(key | parts | centres), samples=25)
    assert table["with_bias"].tolist() == [2, 2, 3, 3, 3, 3, 4]
    assert table["without_bias"].tolist() == [1, 2, 2, 2, 3, 3, 3]
    assert table["without_bias_mcse"].tolist()[:2] == [25, 0]
