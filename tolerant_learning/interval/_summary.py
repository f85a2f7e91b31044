"""Until regression/ and plots import from inference/."""

from ..inference._summary import *  # noqa: F403
