"""The simulated tables that the jobs fit. Each takes its number of rows."""

import numpy as np
import pandas as pd
from scipy.special import expit

from pyimpl.studies import twin_design
from pyimpl.studies.mixture_designs import draw_design

SEED = 20270104


def twins(rows: int) -> pd.DataFrame:
    """The twin paper's design, with 5% events."""
    return twin_design.simulate(rows // 2, seed=SEED).data


def weights(rows: int) -> pd.DataFrame:
    """The mixture paper's design C, in whole grams."""
    return pd.DataFrame({"grams": draw_design("C", rows, seed=SEED).round()})


def visits(rows: int) -> pd.DataFrame:
    """Ten visits a patient, twenty patients a clinic, and a rater for every hundred visits.

    `score` is Gaussian and `event` binary. Both vary by patient, clinic and rater, and the slope
    in `x` varies by patient.
    """
    generator = np.random.default_rng(SEED)
    patient = np.arange(rows) // 10
    clinic, rater = patient // 20, generator.integers(rows // 100, size=rows)
    x = generator.normal(size=rows)

    def effect(group: np.ndarray, sd: float) -> np.ndarray:
        return generator.normal(0, sd, group.max() + 1)[group]

    predictor = -0.5 + x * (0.5 + effect(patient, 0.4))
    predictor += effect(patient, 1) + effect(clinic, 0.5) + effect(rater, 0.5)
    score, event = generator.normal(predictor), generator.binomial(1, expit(predictor))
    groups = {"patient": patient, "clinic": clinic, "rater": rater}
    return pd.DataFrame({"score": score, "event": event, "x": x} | groups)
