"""The analysis of Mullah, Hanley and Benedetti (2019): is the second twin more likely to die?"""

from .analysis import twin_study
from .nchs import read_nchs
from .simulated import simulate_cohort

__all__ = ["read_nchs", "simulate_cohort", "twin_study"]
