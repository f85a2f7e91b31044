"""Street and Mangasarian's Figure 4: a tolerant network on corrupted labels.

python -m benchmarks.figure4
"""

from itertools import product

import pandas as pd
from sklearn.datasets import load_breast_cancer
from tqdm.auto import tqdm

from benchmarks import RESULTS
from benchmarks.label_noise import fit, flip_labels, networks
from tolerant_learning import TolerantMLPClassifier

SHARES = (0.1, 0.2, 0.3)
TAUS = (0.0, 0.01, 0.02, 0.04)
SEEDS = 15


def recovery_error(model: object, share: float, seed: int) -> float:
    """Train on corrupted labels, and return the % of the true ones that are missed."""
    X, y = load_breast_cancer(return_X_y=True)
    return 100 * (
        1 - (fit(model, X, flip_labels(y, share, seed)).predict(X) == y).mean()
    )


def main() -> None:
    rows = []
    for share, seed in tqdm(list(product(SHARES, range(SEEDS)))):
        models = {
            tau: TolerantMLPClassifier(tau=tau, random_state=seed) for tau in TAUS
        }
        for remedy in ("weight decay", "early stopping"):
            models[remedy] = networks(seed)[f"network: {remedy}"]
        errors = {name: recovery_error(models[name], share, seed) for name in models}
        rows.append({"flipped": share, "seed": seed} | errors)
    pd.DataFrame(rows).round(3).to_csv(RESULTS / "figure4.csv", index=False)


if __name__ == "__main__":
    main()
