"""Find the cells that would give other random numbers if they were run again."""

import ast
import re
from collections.abc import Iterator, Sequence
from symtable import SymbolTable, symtable

# PyTorch's generator has no variable, so it goes by this name.
TORCH = "PyTorch's generator"
MAKES = r"(.*\.)?(default_rng|RandomState|Generator|Random|check_random_state)"
DRAWS_IN_TORCH = r"torch\.(rand\w*|normal|bernoulli)|(torch\.)?nn\.(Linear|Conv\dd)"


def is_call(node: ast.AST, pattern: str) -> bool:
    return isinstance(node, ast.Call) and bool(
        re.fullmatch(pattern, ast.unparse(node.func))
    )


def globals_read(scope: SymbolTable) -> set[str]:
    own = (s for s in scope.get_symbols() if s.is_global() and s.is_referenced())
    return {s.get_name() for s in own}.union(*map(globals_read, scope.get_children()))


def assigned(statement: ast.stmt) -> Iterator[tuple[str, ast.expr]]:
    """Each variable that a statement sets, with its value."""
    if isinstance(statement, ast.Assign):
        target, value = statement.targets[0], statement.value
        names, values = getattr(target, "elts", [target]), getattr(value, "elts", [])
        pairs = zip(names, values) if len(names) == len(values) else [(target, value)]
        yield from ((ast.unparse(name), value) for name, value in pairs)


def reads(statement: ast.stmt) -> set[str]:
    """The global names that a statement reads, and `TORCH` if it draws from that."""
    names = globals_read(symtable(ast.unparse(statement), "cell", "exec"))
    if any(is_call(node, DRAWS_IN_TORCH) for node in ast.walk(statement)):
        names.add(TORCH)
    return names


def seeds(statement: ast.stmt) -> set[str]:
    """The generators that a statement makes anew."""
    made = set()
    for node in ast.walk(statement):
        made |= {name for name, value in assigned(node) if is_call(value, MAKES)}
        if is_call(node, r"torch\.manual_seed"):
            made.add(TORCH)
    return made


def borrowed_generators(sources: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Each cell's index, with each generator that it draws from and did not make.

    A cell also draws from whatever the page's functions that it names draw from.
    """
    generators, functions = {TORCH}, dict[str, set[str]]()
    for index, source in enumerate(sources):
        own, borrowed = set[str](), set[str]()
        for statement in ast.parse(source).body:
            names = reads(statement)
            names = names.union(*(functions.get(name, ()) for name in names))
            if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                functions[statement.name] = names - seeds(statement)
                continue
            own |= seeds(statement)
            borrowed |= names & generators - own
        generators |= own
        yield from ((index, name) for name in sorted(borrowed))
