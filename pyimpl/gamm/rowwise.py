"""The log-likelihood given every random coefficient: a sum over independent rows."""

from dataclasses import dataclass

from pyimpl.arrays import Floats
from pyimpl.gamm.criterion import Sensitivity
from pyimpl.gamm.inverse import Leverages
from pyimpl.gamm.kernels import rows
from pyimpl.gamm.model import Model
from pyimpl.gamm.solver import Curvature


class RowExpansion:
    """The determinant takes Fisher's weights, as glmer's does; Newton's method the observed."""

    def __init__(self, model: Model, eta: Floats) -> None:
        layout, link = model.layout, rows.LINKS.index(model.family.link)
        self.eta = eta
        self.value, self.score, weights, self._slope = rows.expand_rows(
            link, layout.response, layout.weights, eta
        )
        self.curvature = self.expected = Curvature(layout, weights)
        if link in (rows.PROBIT, rows.CLOGLOG):
            weights, self._slope = rows.expected_curvature(link, layout.weights, eta)
            self.expected = Curvature(layout, weights)

    def sensitivity(self, leverages: Leverages) -> Sensitivity:
        return Sensitivity(leverages.diagonal * self._slope, weight_slopes=self._slope)


@dataclass(frozen=True)
class RowLikelihood:
    model: Model

    def expand(self, eta: Floats, theta: Floats) -> RowExpansion:
        return RowExpansion(self.model, eta)
