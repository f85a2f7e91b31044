"""Stage the site for Quarto: `python -m tools.site FOLDER`.

The stored notebooks show each slider as a still picture. The site needs every frame,
so it is rendered from a copy that is executed anew.
"""

import shutil
import sys
from pathlib import Path

from execnb.nbio import read_nb, write_nb
from joblib import Parallel, delayed
from nbdev.processors import FilterDefaults

from tools.execute import ROOT, execute, notebooks


def stage(source: Path, folder: Path) -> None:
    """Execute one notebook into `folder`, and apply nbdev's directives to it."""
    target = folder / source.relative_to(ROOT / "nbs")
    execute(source, target, "frames")
    notebook = read_nb(target)
    FilterDefaults()(notebook)
    write_nb(notebook, target)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(ROOT / "nbs", folder, ignore=shutil.ignore_patterns(".*"))
    Parallel(n_jobs=2)(delayed(stage)(path, folder) for path in notebooks())
