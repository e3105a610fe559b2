"""The log-likelihood with the first factor's one or two effects integrated out by quadrature."""

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm.criterion import Sensitivity
from pyimpl.gamm.inverse import Leverages
from pyimpl.gamm.kernels import clusters, nodes, rows
from pyimpl.gamm.model import Model
from pyimpl.gamm.solver import Curvature

MAX_EFFECTS = 2
# Past these a cluster's integral counts as impossible, and a search backs away.
_MAX_NODES = 32_768
_MAX_TABLE_CELLS = 50_000_000
# Odd multiples of a cache line, or the rows of a table would all compete for one place there.
_FIRST_ROOM = {1: 72, 2: 1032}
# Scores of a cluster's rows are smooth in its effects, so few directions hold their covariance.
_MAX_RANK = {1: 12, 2: 28}
# The shared lattice suits clusters that leave their effect's posterior nearly as wide as its prior.
_SHARED_ROWS = 16
_SHARED_SD = 20.0


class ClusterLikelihood:
    """The quadrature's order is `spacing`: the distance between nodes, relative to the default.

    The object remembers each cluster's last mode, which only centres its nodes.
    """

    def __init__(self, model: Model, spacing: float = 1.0) -> None:
        self.layout, self.spacing = model.layout, spacing
        self.factor = factor = self.layout.nested[0]
        self._link = rows.LINKS.index(model.family.link)
        sizes = np.diff(factor.starts)
        self._rank = min(factor.largest, _MAX_RANK[factor.q])
        self._room = _FIRST_ROOM[factor.q]
        self._modes = np.zeros((factor.size, MAX_EFFECTS))
        self._columns = np.pad(factor.columns, ((0, 0), (0, MAX_EFFECTS - factor.q)))

        binary = np.isin(self.layout.response, (0, 1)) & (self.layout.weights == 1)
        plain = np.logical_and.reduceat(binary & (factor.columns[:, 0] == 1), factor.starts[:-1])
        self._shared = (
            plain & (sizes <= _SHARED_ROWS) & (self._link == rows.LOGIT and factor.q == 1)
        )
        self._shared_rows = int(sizes[self._shared].max(initial=0))

    def expand(self, eta: Floats, theta: Floats) -> "ClusterExpansion":
        return ClusterExpansion(self, eta, self.factor.root(theta))

    def value_and_score(self, eta: Floats, root: Floats) -> tuple[float, Floats]:
        """L without constants, and its slope in `eta` (n,), for the effects' (q, q) `root`."""
        value, moments = self.integrate(eta, root, clusters.SCORE)
        return value, moments.score

    def effect_covariances(self, eta: Floats, theta: Floats) -> Floats:
        """Of each cluster's spherical effects given the rest of the predictor, (m, q, q)."""
        return self.integrate(eta, self.factor.root(theta), clusters.EFFECTS)[1].covariances

    def integrate(
        self, eta: Floats, root: Floats, depth: int, sensitivity: clusters.Sensitivity | None = None
    ) -> tuple[float, clusters.Moments]:
        """One pass over the clusters; minus infinity where it cannot be made."""
        layout, q, n = self.layout, self.factor.q, eta.size
        padded = np.zeros((MAX_EFFECTS, MAX_EFFECTS))
        padded[:q, :q] = root
        data = nodes.Rows(
            self._link, q, layout.response, layout.weights, eta, self._columns @ padded
        )
        sd = float(root[0, 0])
        shared = self._shared if abs(sd) < _SHARED_SD else np.zeros_like(self._shared)
        lattice = self.lattice(sd if shared.any() else 0.0)
        rule = clusters.Rule(self.factor.starts, shared, lattice, self.spacing, self._modes)
        rank = self._rank if depth >= clusters.CURVATURE else 0
        moments = clusters.Moments(
            score=np.zeros(n),
            weights=np.zeros(n),
            loadings=np.zeros((n, rank)),
            pull=np.zeros((n, MAX_EFFECTS)),
            covariances=np.zeros((self.factor.size if depth == clusters.EFFECTS else 0, q, q)),
        )
        self._room = max(self._room, lattice.shape[1])
        while True:
            room = self._room
            table = nodes.Table(
                nodes=np.zeros((MAX_EFFECTS, room)),
                mass=np.empty(room),
                derivatives=np.empty((3, self.factor.largest, room)),
                walk=np.zeros((2, self.factor.largest)),
            )
            value, had_room = clusters.integrate_clusters(
                data, rule, table, depth, moments, sensitivity or _UNUSED
            )
            if had_room or room >= _MAX_NODES or 6 * room * self.factor.largest > _MAX_TABLE_CELLS:
                return value, moments
            self._room = 2 * room + 8

    def lattice(self, sd: float) -> Floats:
        """Nodes for `tabulate_shared`: as close as its largest cluster needs, and wide enough
        for the few events that shift a posterior; (4, K), with K a multiple of the vector width."""
        step = self.spacing * nodes.STEP / np.sqrt(1 + sd**2 * (0.6 + self._shared_rows / 4))
        reach = np.sqrt(2 * nodes.FADE) + min(abs(sd) * self._shared_rows, 2.0)
        count = 8 * int(np.ceil((2 * reach / step + 1) / 8))
        step = 2 * reach / (count - 1)
        places = np.arange(count) * step - reach
        prior = np.exp(-0.5 * places**2) * step / np.sqrt(2 * np.pi)
        return np.array([places, prior, np.exp(sd * places), np.exp(-sd * places)])


class ClusterExpansion:
    """The determinant takes the observed curvature, which is what the integral really has."""

    def __init__(self, likelihood: ClusterLikelihood, eta: Floats, root: Floats) -> None:
        self._likelihood, self._root, self.eta = likelihood, root, eta
        self.value, self._moments = likelihood.integrate(eta, root, clusters.CURVATURE)
        self.score = self._moments.score
        self.curvature = self.expected = Curvature(
            likelihood.layout, self._moments.weights, self._moments.loadings
        )

    def sensitivity(self, leverages: Leverages) -> Sensitivity:
        likelihood, n = self._likelihood, self.eta.size
        factor, q = likelihood.factor, likelihood.factor.q
        out = clusters.Sensitivity(
            leverages.diagonal,
            leverages.on_loadings,
            factor.columns,
            np.zeros(n),
            np.zeros((q, q)),
            np.zeros((n, q, q)),
        )
        if leverages.diagonal.any():  # else the quadrature has left nothing to approximate
            likelihood.integrate(self.eta, self._root, clusters.SENSITIVITY, out)
        in_theta = np.zeros(likelihood.layout.n_theta)
        factor.add_gradient(
            in_theta, factor.columns.T @ self._moments.pull[:, :q] - 0.5 * out.in_root
        )
        score_in_theta, free = np.zeros((n, in_theta.size)), factor.places >= 0
        score_in_theta[:, factor.places[free]] = out.score_in_root[:, free]
        return Sensitivity(out.in_eta, in_theta, score_in_theta)


_UNUSED = clusters.Sensitivity(*(np.empty((0,) * axes) for axes in (1, 2, 2, 1, 2, 3)))
