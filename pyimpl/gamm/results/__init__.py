"""The fitted model, and the two ways to make one: from an optimum, or from posterior draws."""

from .assembly import assemble, assemble_posterior
from .draws import Draws, EffectDraws
from .fit import GammFit

__all__ = ["Draws", "EffectDraws", "GammFit", "assemble", "assemble_posterior"]
