"""Where one cluster's integrand is evaluated.

The integrand is the cluster's likelihood times the standard normal density of its one or two
spherical effects v. It is analytic and log-concave, so the trapezoid rule converges geometrically,
and a walk outward from the mode may stop where the integrand has faded. Gauss-Hermite rules
converge slowly here: one side of a rare event's integrand is a cliff, the other a normal tail.

Both rules fill a `Table` for the cluster and return its number of nodes and its log-integral.
"""

import math
from typing import NamedTuple

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.compiled import kernel
from pyimpl.gamm.kernels.rows import LOG, LOGIT, logit_row, poisson_row, row_derivatives

# The step, in posterior SDs, at which the rule integrates a normal density to 1e-10.
STEP = 0.9
# A row's likelihood bends within one unit of the linear predictor, wherever the mode is.
BEND = 1.5
# The log of the fall from the peak at which the integrand has faded.
FADE = 23.0
NO_ROOM = -1
# Within this, the product of two exponentials is finite.
_TAME = 1e150


class Rows(NamedTuple):
    """The rows of all clusters. `effects` (n, 2) is d(eta)/dv, zero-padded when q is 1."""

    link: int
    q: int
    response: Floats
    weights: Floats
    eta: Floats
    effects: Floats


class Table(NamedTuple):
    """Scratch space for one cluster of up to r rows and K nodes.

    Attributes:
        nodes: (2, K) values of v.
        mass: (K,) posterior probabilities of the nodes.
        derivatives: (3, r, K) first, second and third derivatives of each row's log-likelihood.
        walk: (2, r) exp(eta) at the next node of a line, and its factor from node to node.
    """

    nodes: Floats
    mass: Floats
    derivatives: Floats
    walk: Floats


@kernel
def tabulate_shared(
    rows: Rows, first: int, size: int, lattice: Floats, table: Table
) -> tuple[int, float]:
    """The rule for a few 0/1 rows under the logit link with a random intercept.

    Every cluster uses the same `lattice` (4, K): v, its prior mass, exp(sd v) and exp(-sd v). The
    odds at a node are then a product, and the loops vectorise. Returns no nodes if the lattice
    does not hold the integrand.
    """
    count, mass, derivatives = lattice.shape[1], table.mass, table.derivatives
    for k in range(count):
        table.nodes[0, k] = lattice[0, k]
        mass[k] = lattice[1, k]
    for i in range(size):
        sign = 2.0 * rows.response[first + i] - 1.0
        odds_against, growth = math.exp(-sign * rows.eta[first + i]), 3 if sign > 0.0 else 2
        for k in range(count):
            odds = odds_against * lattice[growth, k]
            hit = 1.0 / (1.0 + odds)
            miss = odds * hit
            mass[k] *= hit
            derivatives[0, i, k] = sign * miss
            derivatives[1, i, k] = -hit * miss
            derivatives[2, i, k] = sign * hit * miss * (hit - miss)
    total = 0.0
    for k in range(count):
        total += mass[k]
    if not mass[0] + mass[count - 1] + 1e-100 < math.exp(-FADE) * total:
        return 0, 0.0
    for k in range(count):
        mass[k] /= total
    return count, math.log(total)


@kernel
def local_model(
    rows: Rows, first: int, size: int, v0: float, v1: float
) -> tuple[float, float, float, float, float, float]:
    """The log-integrand at v, its gradient, and its curvature's entries 00, 01 and 11."""
    value, g0, g1, h00, h01, h11 = -0.5 * (v0 * v0 + v1 * v1), -v0, -v1, 1.0, 0.0, 1.0
    for i in range(first, first + size):
        z0, z1, weight = rows.effects[i, 0], rows.effects[i, 1], rows.weights[i]
        row = row_derivatives(rows.link, rows.response[i], rows.eta[i] + z0 * v0 + z1 * v1)
        value += weight * row[0]
        g0, g1 = g0 + weight * row[1] * z0, g1 + weight * row[1] * z1
        bend = -weight * row[2]
        h00, h01, h11 = h00 + bend * z0 * z0, h01 + bend * z0 * z1, h11 + bend * z1 * z1
    return value, g0, g1, h00, h01, h11


@kernel
def find_mode(
    rows: Rows, first: int, size: int, v0: float, v1: float
) -> tuple[float, float, float, float, float, float]:
    """Newton's method from v: the mode, the log-integrand there and its curvature.

    The mode only centres the lattice, so it need not be exact.
    """
    here = local_model(rows, first, size, v0, v1)
    for _ in range(400):
        value, g0, g1, h00, h01, h11 = here
        determinant = max(h00 * h11 - h01 * h01, h00)
        d0, d1 = (h11 * g0 - h01 * g1) / determinant, (h00 * g1 - h01 * g0) / determinant
        if not g0 * d0 + g1 * d1 > 1e-3:
            break
        for _ in range(60):
            here = local_model(rows, first, size, v0 + d0, v1 + d1)
            if here[0] >= value:
                break
            d0, d1 = 0.5 * d0, 0.5 * d1
        v0, v1 = v0 + d0, v1 + d1
    return v0, v1, here[0], here[3], here[4], here[5]


@kernel
def _begin_walk(
    rows: Rows, first: int, size: int, v0: float, v1: float, stride: float, table: Table
) -> None:
    """Along a line each row's exp(eta) is a geometric series, which spares the exponentials."""
    if rows.link in (LOGIT, LOG):
        for i in range(size):
            z0, z1 = rows.effects[first + i, 0], rows.effects[first + i, 1]
            start = math.exp(rows.eta[first + i] + z0 * v0 + z1 * v1)
            table.walk[0, i] = start if start > 1.0 / _TAME else 0.0
            table.walk[1, i] = math.exp(z0 * stride)


@kernel
def _add_node(
    rows: Rows, first: int, size: int, v0: float, v1: float, table: Table, k: int
) -> float:
    """Tabulate the walk's next node, which is at v, and return its log-integrand."""
    value, failures = -0.5 * (v0 * v0 + v1 * v1), 1.0
    for i in range(size):
        row = np.uint64(first + i)
        y, weight, exponential = rows.response[row], rows.weights[row], table.walk[0, i]
        eta = rows.eta[row] + rows.effects[row, 0] * v0 + rows.effects[row, 1] * v1
        if not 1.0 / _TAME < exponential < _TAME:
            terms = row_derivatives(rows.link, y, eta)
        elif rows.link == LOG:
            table.walk[0, i] *= table.walk[1, i]
            terms = poisson_row(y, eta, exponential)
        else:
            table.walk[0, i] *= table.walk[1, i]
            failure = 1.0 / (1.0 + exponential)
            terms = logit_row(y, exponential * failure, failure, y * eta)
            if weight == 1.0 and failures > 1.0 / _TAME:  # one logarithm serves many rows
                failures *= failure
            else:
                value += weight * math.log(failure)
        value += weight * terms[0]
        table.derivatives[0, i, k] = weight * terms[1]
        table.derivatives[1, i, k] = weight * terms[2]
        table.derivatives[2, i, k] = weight * terms[3]
    value += math.log(failures)
    table.nodes[0, k], table.nodes[1, k], table.mass[k] = v0, v1, value
    return value


@kernel
def tabulate_centred(
    rows: Rows, first: int, size: int, spacing: float, modes: Floats, cluster: int, table: Table
) -> tuple[int, float]:
    """The general rule: a lattice on the mode, along the axes that whiten the curvature there.

    `modes` (m, 2) holds starting points and is updated. Returns NO_ROOM if the table is too small.
    """
    v0, v1, peak, h00, h01, h11 = find_mode(rows, first, size, modes[cluster, 0], modes[cluster, 1])
    if not math.isfinite(peak + h00 + h11):
        modes[cluster, 0] = modes[cluster, 1] = 0.0
        return 0, -math.inf
    modes[cluster, 0], modes[cluster, 1] = v0, v1

    # One step along a line moves v0 alone; one step between lines follows the ridge.
    along, across, ridge = 1.0 / math.sqrt(h00), 1.0 / math.sqrt(h11 - h01 * h01 / h00), -h01 / h00
    reach_along = reach_across = 0.0
    for i in range(first, first + size):
        z0, z1 = rows.effects[i, 0], rows.effects[i, 1]
        reach_along = max(reach_along, abs(z0 * along))
        reach_across = max(reach_across, abs((z0 * ridge + z1) * across))
    # The curvature that is left after integration is a difference of terms as large as h, so an
    # informative cluster needs that many more digits.
    fade = FADE + math.log(max(h00, h11))
    step = spacing * STEP * math.sqrt(FADE / fade)
    along *= step / math.sqrt(1.0 + (BEND * reach_along) ** 2 * fade / FADE)
    across *= step / math.sqrt(1.0 + (BEND * reach_across) ** 2 * fade / FADE)

    count, floor = 0, peak - fade
    for side in range(rows.q):
        line, start, highest = side, 0, peak
        while highest > floor:
            offset = (1 - 2 * side) * line * across
            highest, centre = -math.inf, start
            for direction in (1, -1):
                place, previous = centre + min(direction, 0), highest
                at = v0 + ridge * offset + place * along
                _begin_walk(rows, first, size, at, v1 + offset, direction * along, table)
                while True:
                    if count == table.mass.size:
                        return NO_ROOM, 0.0
                    at = v0 + ridge * offset + place * along
                    value = _add_node(rows, first, size, at, v1 + offset, table, count)
                    if value > highest:
                        highest, start = value, place
                    # A faded node is not kept: its derivatives may have overflowed.
                    if value > floor:
                        count += 1
                    elif not value > previous:
                        break
                    place, previous = place + direction, value
            line += 1
            if rows.q == 1:
                break

    total = 0.0
    for k in range(count):
        table.mass[k] = math.exp(table.mass[k] - peak)
        total += table.mass[k]
    for k in range(count):
        table.mass[k] /= total
    cell = along / math.sqrt(2 * math.pi) if rows.q == 1 else along * across / (2 * math.pi)
    return count, peak + math.log(total * cell)
