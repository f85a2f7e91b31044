"""Long experiments. Each runs as `python -m benchmarks.NAME` and saves to RESULTS."""

from pathlib import Path

RESULTS = Path(__file__).parent / "results"
