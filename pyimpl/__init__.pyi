from .errors import DataError as DataError
from .errors import Diagnosis as Diagnosis
from .errors import FitWarning as FitWarning
from .errors import FormulaError as FormulaError
from .errors import InputError as InputError
from .gamm.results import GammFit as GammFit
from .saving import load as load
