"""Edit notebooks as a learner would: `python -m tools.edits [NOTEBOOK ...]`.

Each run changes one number, option or slider in the visible code, and runs the cells
from there on. A claim may then fail, and say so, and a parameter may be refused with
a message. Any other traceback is a fault in the page, and so is a run that never ends.
"""

import argparse
import ast
import multiprocessing
import os
import random
import re
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import matplotlib

from tools.book import ROOT, cells, directives, notebooks, page_name
from tools.generators import assigned
from tools.run import Session

# Where to find each kind: by its keyword or variable, or by its place in a call.
PATTERNS = {
    "seed": r"random_state|seed|(default_rng|manual_seed) 0",
    "size": r"m|size|n_samples|n_rows|rows|(normal|uniform) 2"
    r"|(make_\w+|standard_normal|random|standard_t) 0",
    "grid": r"num|(linspace|geomspace|logspace) 2|arange 0",
    "range": r"(linspace|geomspace) 1",
    "parameter": r"(\w+_)?(tau|sigma|noise|lam|bandwidth|tolerance)"
    r"|normal 1|(Parzen\w+|TolerantRegressor) 0",
    "ridge": r"ridge|alpha",
    "level": r"level",
    "option": r"method|noise|loss|covariance",
    "slider": r"explore 1",
}
# Values that can stand in for one another.
OPTIONS = [
    ["ml", "adjusted"],
    ["normal", "logistic", "t"],
    ["uniform", "t3"],
    ["squared", "absolute", "huber"],
    ["model", "robust"],
]
# Matplotlib's alpha is a transparency, and not a ridge.
DRAWING = (
    r"plot|scatter|bar|barh|hist|fill\w*|ax[hv]\w+|[hv]lines|contourf?|imshow|\w+bar"
)


class Edit(NamedTuple):
    kind: str
    cell: int
    source: str
    change: str


class Outcome(NamedTuple):
    verdict: str  # "ran", "refused" or "fault"
    detail: str = ""


def places(tree: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    """Each expression that has a name, or a place in a call, with that as its key."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign):
            yield from assigned(node)
        elif isinstance(node, ast.arguments):
            names = [argument.arg for argument in reversed(node.args)]
            yield from zip(names, reversed(node.defaults))
        elif isinstance(node, ast.Call):
            name = ast.unparse(node.func).rpartition(".")[2]
            if not re.fullmatch(DRAWING, name):
                yield from ((f"{name} {k}", a) for k, a in enumerate(node.args))
                yield from ((word.arg or "", word.value) for word in node.keywords)


def other_values(kind: str, old: object) -> list[object]:
    match kind, old:
        case _, bool():
            return []
        case "seed", int():
            return [old + 2]
        case "size" | "grid", int() if old >= 8:  # A smaller count is of features.
            return [old * 5 // 4]
        case "range", int() | float() if old:
            return [old / 2]
        case "parameter", int() | float():
            return [old * 2 or 0.1]
        case "ridge", int() | float():
            return [old * 10, 0] if old else [1.0]
        case "level", float():
            return [0.5]
        case "option", str():
            alike = [value for group in OPTIONS if old in group for value in group]
            return [value for value in alike if value != old]
    return []


def replacements(kind: str, node: ast.expr) -> Iterator[tuple[ast.expr, str]]:
    if kind == "slider":
        for values in getattr(node, "values", []):
            for part in ":2", "-2:":
                yield values, f"list({ast.unparse(values)})[{part}]"
        return
    first = node.elts[0] if getattr(node, "elts", None) else node
    if isinstance(first, ast.Constant):
        yield from ((first, repr(new)) for new in other_values(kind, first.value))


def replaced(source: str, node: ast.expr, text: str) -> str:
    lines = source.encode().splitlines(keepends=True)  # ast counts columns in bytes.
    before = [*lines[: node.lineno - 1], lines[node.lineno - 1][: node.col_offset]]
    after = [
        lines[node.end_lineno - 1][node.end_col_offset :],
        *lines[node.end_lineno :],
    ]
    return b"".join([*before, text.encode(), *after]).decode()


def edits(sources: Sequence[str]) -> Iterator[Edit]:
    for index, source in enumerate(sources):
        if directives(source).keys() & {"hide", "export", "exports", "echo"}:
            continue
        for key, value in places(ast.parse(source)):
            for kind in (k for k in PATTERNS if re.fullmatch(PATTERNS[k], key)):
                for node, text in replacements(kind, value):
                    line = source.splitlines()[node.lineno - 1].strip()
                    change = f"{ast.unparse(node)} -> {text} in `{line}`"
                    yield Edit(kind, index, replaced(source, node, text), change)


@contextmanager
def as_a_learner() -> Iterator[None]:
    with (
        patch.dict(os.environ, IN_TEST=""),
        warnings.catch_warnings(action="ignore"),
        redirect_stdout(StringIO()) as printed,
        redirect_stderr(printed),
    ):
        yield


def judge(error: Exception, edit: Edit, path: Path) -> Outcome:
    frames = traceback.extract_tb(error.__traceback__)
    cell = next(frame for frame in frames if frame.filename.startswith(path.name))
    last = frames[-1]
    ours = last.filename.startswith((path.name, str(ROOT / "tolerant_learning")))
    # A slider's complaint means that the page asked it for a value by number.
    ours = ours and not last.filename.endswith("widgets.py")
    meant = ours and isinstance(error, ValueError) and last.line.startswith("raise ")
    refused = meant and edit.kind in ("parameter", "ridge", "option")
    detail = f"{cell.filename}: {cell.line}\n    {error!r:.300}"
    return Outcome("refused" if refused else "fault", detail)


def try_edit(
    session: Session, edit: Edit, rest: Sequence[str], limit: float
) -> Outcome:
    """Run the edited cell and the `rest` in a fork, which can be ended."""
    fork = multiprocessing.get_context("fork")
    receiver, sender = fork.Pipe(duplex=False)

    def run() -> None:
        try:
            for source in edit.source, *rest:
                session.run(source)
        except Exception as error:
            sender.send(judge(error, edit, session.path))
        else:
            sender.send(Outcome("ran"))

    copy = fork.Process(target=run)
    copy.start()
    ended = receiver.poll(limit)
    outcome = receiver.recv() if ended else Outcome("fault", f"No end in {limit:g} s.")
    copy.kill()
    copy.join()
    return outcome


def outcomes(
    path: Path, sources: Sequence[str], chosen: Sequence[Edit], limit: float
) -> Iterator[tuple[Edit, Outcome]]:
    """Try each edit. The cells above it are run only once, for all the edits."""
    session = Session(path)
    for edit in sorted(chosen, key=lambda edit: edit.cell):
        with as_a_learner():
            for source in sources[session.cells_run : edit.cell]:
                session.run(source)
            outcome = try_edit(session, edit, sources[edit.cell + 1 :], limit)
        yield edit, outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=notebooks())
    parser.add_argument("--kind", action="append", choices=PATTERNS, help="only these")
    parser.add_argument("--each", type=int, help="the most edits to a notebook")
    parser.add_argument("--limit", type=float, default=60, help="seconds for an edit")
    arguments = parser.parse_args()
    matplotlib.use("Agg")
    verdicts = Counter[str]()
    for path in map(Path.resolve, arguments.paths):
        sources = [cell.source for cell in cells(path, "code")]
        chosen = [e for e in edits(sources) if e.kind in (arguments.kind or PATTERNS)]
        random.Random(0).shuffle(chosen)
        tried = outcomes(path, sources, chosen[: arguments.each], arguments.limit)
        for edit, (verdict, detail) in tried:
            verdicts[verdict] += 1
            if verdict != "ran":
                print(f"{verdict}, {page_name(path)}: {edit.change}")
                print(f"  {detail}", flush=True)
    print(
        f"Of {verdicts.total()} edits, {verdicts['refused']} were refused with a "
        f"message, and {verdicts['fault']} ended in a fault."
    )
    return bool(verdicts["fault"])


if __name__ == "__main__":
    raise SystemExit(main())
