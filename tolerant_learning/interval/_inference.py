"""Until regression/ imports from inference/."""

from ..inference._undecided import listed  # noqa: F401
