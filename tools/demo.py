"""Run the README's example and save its plot: `python tools/demo.py PLOT.png`."""

import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt

plt.switch_backend("Agg")
readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
exec("\n".join(re.findall(r"``` ?python\n(.*?)```", readme, re.DOTALL)), {})
plot = Path(sys.argv[1])
plot.parent.mkdir(parents=True, exist_ok=True)
plt.savefig(plot, dpi=150)
print(f"Saved the plot as {plot}")
