"""Normal mixtures of 1 to M components against mixtools, or under bounds against optim.

[model]      column; weights, bounds, missing, keep_outliers
[estimator]  max_components, criterion, seed
[reference]  starts, iterations, seed
"""

from .orders import compare, fit, record

__all__ = ["compare", "fit", "record"]
