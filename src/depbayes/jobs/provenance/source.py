"""The part of a user's module that some of its functions can reach.

Two methods often share a file. An edit to one must not compute the other again, so the functions
that nothing names are left out of the file's checksum. Where code may look a name up at run time,
the whole file counts.
"""

import ast
import hashlib
import re
from collections.abc import Iterable, Iterator

_LOOKUPS = {
    *("globals", "locals", "vars", "dir", "getattr", "eval", "exec", "__dict__", "__globals__"),
    *("modules", "inspect", "getmembers", "attrgetter", "methodcaller", "resolve_name"),
    # A pickle holds functions by their names.
    *("pickle", "read_pickle", "allow_pickle", "cloudpickle", "dill", "joblib", "torch"),
}


def roots(
    text: bytes, called: set[str], others: Iterable[bytes], options: object
) -> tuple[str, ...] | None:
    """The functions that the config calls or other code mentions; None if any may be reached."""
    mentioned = {word for other in others for word in _words(other.decode(errors="replace"))}
    if mentioned & _LOOKUPS:
        return None
    mentioned |= _words(repr(options))
    return tuple(sorted(called | (mentioned & _plain_functions(ast.parse(text)).keys())))


def reached(text: bytes, names: tuple[str, ...] | None) -> bytes:
    """The module without the functions that ``names`` cannot reach."""
    try:
        kept = None if names is None else _reachable(ast.parse(text), set(names))
    except SyntaxError:
        kept = None
    return text if kept is None else kept.encode()


def digest(text: bytes, names: tuple[str, ...] | None) -> str:
    return hashlib.sha256(reached(text, names)).hexdigest()


def strings_in(options: object) -> Iterator[str]:
    if isinstance(options, str):
        yield options
    elif isinstance(options, dict | list):
        for value in options.values() if isinstance(options, dict) else options:
            yield from strings_in(value)


def _reachable(module: ast.Module, words: set[str]) -> str | None:
    plain = _plain_functions(module)
    while True:
        unused = [node for name in plain.keys() - words for node in plain[name]]
        kept = "\n".join(ast.unparse(node) for node in module.body if node not in unused)
        if _words(kept) <= words:
            return None if words & _LOOKUPS else kept
        words |= _words(kept)


def _plain_functions(module: ast.Module) -> dict[str, list[ast.FunctionDef]]:
    """The top-level functions whose definition runs no code, by name."""
    found: dict[str, list[ast.FunctionDef]] = {}
    for node in module.body:
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("__"):
            calls = any(isinstance(part, ast.Call) for part in ast.walk(node.args))
            if not (calls or node.decorator_list):
                found.setdefault(node.name, []).append(node)
    return found


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))
