"""Tolerant regression and instability-penalised classification.

The names below are public, and so are the modules `datasets`, `plots` and `widgets`.
A module whose name starts with an underscore is private.
"""

__version__ = "0.1.0"

__all__ = [
]
