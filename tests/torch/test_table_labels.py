"""The saved errors on tables with wrong labels are what the code gives."""

import pandas as pd
import pytest

from benchmarks import RESULTS, table_labels

SAVED = pd.read_csv(RESULTS / "table_labels.csv", index_col=["method", "setting"])
ERRORS = SAVED[SAVED.kind == "blind"].pivot(columns="table", values="test")


@pytest.mark.parametrize("run", [("weight decay", 0.03), ("penalty", 3.0)])
def test_the_largest_saved_gain_is_recomputed(run):
    name = (ERRORS.loc["plain", 0.0] - ERRORS.loc[run]).idxmax()
    found = table_labels.errors(*table_labels.load(name), *run)
    # Training magnifies the processors' different rounding, which may move a few rows.
    assert found["test"] == pytest.approx(ERRORS.loc[run][name], abs=1.5)


def test_the_lost_rare_class_is_recomputed():
    name = "modeldata::mlc_churn"
    found = table_labels.errors(*table_labels.load_imbalanced(name), "penalty", 3.0)
    saved = SAVED[SAVED.table == name].to_dict("index")["penalty", 3.0]
    assert found == pytest.approx({key: saved[key] for key in found}, abs=1.5)


def test_the_error_is_made_of_the_two_recalls():
    share = SAVED.rare_share / 100
    right = share * SAVED.rare_recall + (1 - share) * SAVED.common_recall
    assert list(100 - right) == pytest.approx(list(SAVED.test), abs=0.01)


def test_every_table_is_saved():
    assert SAVED.groupby("kind").table.nunique().to_dict() == {
        "blind": table_labels.TABLES,
        "imbalanced": len(table_labels.IMBALANCED),
    }
