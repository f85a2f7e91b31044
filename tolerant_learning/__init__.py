"""Tolerant regression and instability-penalised classification.

The names below are public, and so are the modules `datasets`, `plots`, `widgets` and
`torch`. A module whose name starts with an underscore is private.
"""

from . import _migrations  # noqa: F401  It must know the old addresses before a load.
from .interval._curve import CurveFit, fit_curve
from .interval._regressor import IntervalRegressor
from .inference._summary import Summary
from ._readings import censor
from .interval._distribution import Distribution
from .network import TolerantMLPClassifier
from .path._tolerant_path import TolerantPath, tolerant_path
from .regression._auto import AutoTolerantRegressor
from .regression._linear import TolerantRegressor
from .stability._classifier import ParzenClassifier
from .stability._flip_distance import flip_distance
from .stability._logistic import StableLogisticRegression
from .stability._penalty import instability
from .theory._certificate import Certificate, certify_improvement
from .theory._feasible import chebyshev_tolerance, feasible_range, minimax_fit

__version__ = "0.3.0"

__all__ = [
    "AutoTolerantRegressor",
    "Certificate",
    "CurveFit",
    "Distribution",
    "IntervalRegressor",
    "ParzenClassifier",
    "StableLogisticRegression",
    "Summary",
    "TolerantMLPClassifier",
    "TolerantPath",
    "TolerantRegressor",
    "censor",
    "certify_improvement",
    "chebyshev_tolerance",
    "feasible_range",
    "fit_curve",
    "flip_distance",
    "instability",
    "minimax_fit",
    "tolerant_path",
]
