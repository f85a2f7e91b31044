"""Until regression/ imports from inference/."""

from __future__ import annotations

import numpy as np
from scipy import sparse


def rest_on_few_groups(
    influences: Iterable[tuple[Indices, Floats]],
    weight: Floats,
    groups: Indices,
    n_terms: int,
) -> Any:
    """A mask of the terms. `influences` has blocks of rows, and how each moves them."""
    variances = np.zeros((groups.max() + 1, n_terms))
    for rows, moves in influences:
        present, place = np.unique(groups[rows], return_inverse=True)
        members = sparse.csr_array((weight[rows], (place, np.arange(len(rows)))))
        variances[present] += members @ moves**2
    shares = variances / np.maximum(variances.sum(axis=0), np.finfo(float).tiny)
    return np.asarray(np.sum(shares**2, axis=0) > 1 / 3.9)


FEW_GROUPS = (
    "The standard errors of {} rest on fewer than 4 groups in effect, and may be far "
    "too small."
)
