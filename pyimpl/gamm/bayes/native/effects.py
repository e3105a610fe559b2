"""Draws of every cluster's effects, including those that the chains integrated out."""

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm.bayes.native.likelihoods import cluster_rows
from pyimpl.gamm.bayes.native.target import Target
from pyimpl.gamm.bayes.sampling import kept_for_effects
from pyimpl.gamm.kernels.draws import draw_clusters
from pyimpl.gamm.results import EffectDraws


def draw_effects(
    target: Target, points: Floats, coefficients: Floats, seed: np.random.SeedSequence
) -> EffectDraws:
    """Complete some of the (S, size) `points` and (S, D) `coefficients` with an exact draw."""
    layout, random = target.layout, np.random.default_rng(seed)
    kept = kept_for_effects(len(points), layout.n_coefficients - layout.n_columns)
    complete = np.empty((len(kept), layout.n_coefficients))
    complete[:, : layout.n_remainder] = coefficients[kept]
    for first in layout.nested:
        for row, s in zip(complete, kept, strict=True):
            sd, scale = target.spread(points[s])
            rows = cluster_rows(target.model, target.predictor(coefficients[s]), sd, scale)
            row[first.span] = sd * draw_clusters(*rows, random)
    effects = (
        complete[:, term.factor.span].reshape(len(kept), -1, term.factor.q)[..., term.effects]
        for term in layout.terms
    )
    return EffectDraws(kept, tuple(effects))
