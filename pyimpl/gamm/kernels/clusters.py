"""The log-likelihood with one factor's effects integrated out, and its derivatives.

Write s, h and t for a row's first three derivatives at a node, and E for the mean over the
cluster's posterior. In the linear predictor, the score is E[s] and the curvature is
diag(-E[h]) - Cov(s). Cov(s) is kept as B B', with few columns in the loadings B.
"""

import math
from typing import NamedTuple

import numpy as np

from pyimpl.arrays import Bools, Floats, Ints
from pyimpl.compiled import kernel
from pyimpl.gamm.kernels.nodes import Rows, Table, tabulate_centred, tabulate_shared

SCORE, EFFECTS, CURVATURE, SENSITIVITY = range(4)
# A direction with less of the first one's variance than this adds nothing to the curvature.
_RANK_TOLERANCE = 1e-13


class Rule(NamedTuple):
    """Cluster c holds rows starts[c] to starts[c + 1], and tries `lattice` first if shared[c]."""

    starts: Ints
    shared: Bools
    lattice: Floats
    spacing: float
    modes: Floats


class Moments(NamedTuple):
    """What a pass writes.

    Attributes:
        score, weights: (n,), E[s] and -E[h].
        loadings: (n, r), B; from CURVATURE on.
        pull: (n, 2), E[s v], whose products with the effects' columns are the slopes in the root.
        covariances: (m, q, q), Cov(v); for EFFECTS only.
    """

    score: Floats
    weights: Floats
    loadings: Floats
    pull: Floats
    covariances: Floats


class Sensitivity(NamedTuple):
    """How T = trace(P curvature) and the score move, for a fixed matrix P.

    Attributes:
        leverage: (n,) given, the diagonal of P.
        loading_leverage: (n, r) given, P B within each cluster.
        columns: (n, q) given, the effects' columns Z.
        in_eta: (n,) written, dT/d(eta).
        in_root: (q, q) added to, dT/d(root), where eta moves by Z root v.
        score_in_root: (n, q, q) written, d(score)/d(root).
    """

    leverage: Floats
    loading_leverage: Floats
    columns: Floats
    in_eta: Floats
    in_root: Floats
    score_in_root: Floats


class Work(NamedTuple):
    """Scratch space for one cluster of up to r rows, K nodes and `rank` loadings.

    Attributes:
        centred: (r, K), s - E[s]; and `variances` (r,), what the loadings so far leave of theirs.
        pivots: (rank,), the row that each column of the loadings came from.
        basis: (rank, K), orthonormal under the posterior, with `centred` = B `basis`.
        sums: (2, K), over the rows.
    """

    centred: Floats
    variances: Floats
    pivots: Ints
    basis: Floats
    sums: Floats


@kernel
def _effect_covariance(cluster: int, count: int, table: Table, covariances: Floats) -> None:
    """From the nodes themselves: as I - U'M U it is lost in rounding where events are many."""
    mass, nodes = table.mass, table.nodes
    for a in range(covariances.shape[1]):
        for b in range(covariances.shape[1]):
            mean_a = mean_b = covariance = 0.0
            for k in range(count):
                mean_a += mass[k] * nodes[a, k]
                mean_b += mass[k] * nodes[b, k]
            for k in range(count):
                covariance += mass[k] * (nodes[a, k] - mean_a) * (nodes[b, k] - mean_b)
            covariances[cluster, a, b] = covariance


@kernel
def _factor_covariance(
    first: int, size: int, count: int, table: Table, out: Moments, work: Work
) -> int:
    """Write B by Cholesky's method, largest variance first. Returns its number of columns."""
    mass, centred, variances, loadings = table.mass, work.centred, work.variances, out.loadings
    for i in range(size):
        mean, variance = out.score[first + i], 0.0
        for k in range(count):
            centred[i, k] = table.derivatives[0, i, k] - mean
            variance += mass[k] * centred[i, k] * centred[i, k]
        variances[i] = variance
    negligible, limit = 1e-300, min(size, loadings.shape[1])
    for rank in range(limit):
        pivot, largest = 0, 0.0
        for i in range(size):
            if variances[i] > largest:
                pivot, largest = i, variances[i]
        if largest <= negligible:
            return rank
        negligible, sd = max(negligible, _RANK_TOLERANCE * largest), math.sqrt(largest)
        work.pivots[rank], variances[pivot], loadings[first + pivot, rank] = pivot, -math.inf, sd
        for i in range(size):
            if variances[i] > -math.inf:
                covariance = 0.0
                for k in range(count):
                    covariance += mass[k] * centred[i, k] * centred[pivot, k]
                for r in range(rank):
                    covariance -= loadings[first + i, r] * loadings[first + pivot, r]
                loadings[first + i, rank] = covariance / sd
                variances[i] -= (covariance / sd) ** 2
    return limit


@kernel
def _find_basis(first: int, count: int, rank: int, loadings: Floats, work: Work) -> None:
    for r in range(rank):
        pivot = work.pivots[r]
        per_sd = 1.0 / loadings[first + pivot, r]
        for k in range(count):
            work.basis[r, k] = per_sd * work.centred[pivot, k]
        for earlier in range(r):
            weight = per_sd * loadings[first + pivot, earlier]
            for k in range(count):
                work.basis[r, k] -= weight * work.basis[earlier, k]


@kernel
def _add_sensitivity(
    first: int,
    size: int,
    count: int,
    rank: int,
    q: int,
    table: Table,
    moments: Moments,
    out: Sensitivity,
    work: Work,
) -> None:
    """One cluster's part of `Sensitivity`.

    With c = s - E[s], T = -E[a] for a = sum_i P_ii h_i + c'P c. Moving row i's predictor at node k
    changes both a and the posterior masses, and so changes T by
    -mass_k ((a_k - E[a]) s_ik + P_ii t_ik + 2 (P c_k)_i h_ik).
    """
    mass, nodes, derivatives = table.mass, table.nodes, table.derivatives
    _find_basis(first, count, rank, moments.loadings, work)
    mixed, basis, sums = work.centred, work.basis, work.sums
    for k in range(count):
        sums[0, k] = 0.0
    for i in range(size):
        leverage, mean = out.leverage[first + i], moments.score[first + i]
        for k in range(count):
            mixed[i, k] = 0.0
        for r in range(rank):
            weight = out.loading_leverage[first + i, r]
            for k in range(count):
                mixed[i, k] += weight * basis[r, k]
        for k in range(count):
            centred = derivatives[0, i, k] - mean
            sums[0, k] += leverage * derivatives[1, i, k] + centred * mixed[i, k]
    mean_a = 0.0
    for k in range(count):
        mean_a += mass[k] * sums[0, k]

    for i in range(size):
        leverage, total = out.leverage[first + i], 0.0
        for k in range(count):
            mixed[i, k] = -mass[k] * (
                (sums[0, k] - mean_a) * derivatives[0, i, k]
                + leverage * derivatives[2, i, k]
                + 2.0 * mixed[i, k] * derivatives[1, i, k]
            )
            total += mixed[i, k]
        out.in_eta[first + i] = total

    for a in range(q):
        for k in range(count):
            sums[1, k] = 0.0
        for i in range(size):
            column = out.columns[first + i, a]
            for k in range(count):
                sums[1, k] += column * derivatives[0, i, k]
        for i in range(size):
            column, mean = out.columns[first + i, a], moments.score[first + i]
            for b in range(q):
                trace = moved = 0.0
                for k in range(count):
                    trace += mixed[i, k] * nodes[b, k]
                    shift = (derivatives[0, i, k] - mean) * sums[1, k]
                    moved += mass[k] * nodes[b, k] * (column * derivatives[1, i, k] + shift)
                out.in_root[a, b] += column * trace
                out.score_in_root[first + i, a, b] = moved


@kernel
def integrate_clusters(
    rows: Rows, rule: Rule, table: Table, depth: int, out: Moments, sensitivity: Sensitivity
) -> tuple[float, bool]:
    """Sum the clusters' log-integrals, and write their derivatives down to `depth`.

    Returns the sum, and whether the table had room for every cluster's nodes.
    """
    largest, room, most = table.derivatives.shape[1], table.mass.size, out.loadings.shape[1]
    work = Work(
        np.empty((largest, room)),
        np.empty(largest),
        np.empty(most, np.int64),
        np.empty((most, room)),
        np.empty((2, room)),
    )
    total = 0.0
    for cluster in range(rule.starts.size - 1):
        first = rule.starts[cluster]
        size, count, value = rule.starts[cluster + 1] - first, 0, 0.0
        if rule.shared[cluster]:
            count, value = tabulate_shared(rows, first, size, rule.lattice, table)
        if count == 0:
            count, value = tabulate_centred(
                rows, first, size, rule.spacing, rule.modes, cluster, table
            )
        if count <= 0:
            return -math.inf, count == 0
        total += value
        for i in range(size):
            score = weight = pull = pull_across = 0.0
            for k in range(count):
                share = table.mass[k] * table.derivatives[0, i, k]
                score += share
                pull += share * table.nodes[0, k]
                pull_across += share * table.nodes[1, k]
                weight -= table.mass[k] * table.derivatives[1, i, k]
            out.score[first + i], out.weights[first + i] = score, weight
            out.pull[first + i, 0], out.pull[first + i, 1] = pull, pull_across
        if depth == EFFECTS:
            _effect_covariance(cluster, count, table, out.covariances)
        if depth >= CURVATURE:
            rank = _factor_covariance(first, size, count, table, out, work)
            if depth == SENSITIVITY:
                _add_sensitivity(first, size, count, rank, rows.q, table, out, sensitivity, work)
    return total, True
