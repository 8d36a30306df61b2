"""The part of users' modules that some of their functions can reach.

Methods and figures often share a file. An edit to one must not compute another again, so a file's
checksum leaves out comments, docstrings, and the functions, classes, constants and imports that
nothing names. Where code may look a name up at run time, they all count.
"""

import ast
import hashlib
import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from copy import copy
from functools import lru_cache
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

MAIN = "(as a script)"  # the name of an `if __name__ == "__main__":` block

Names = tuple[str, ...] | None  # None for all

_LOOKUPS = {
    *("globals", "locals", "vars", "dir", "getattr", "eval", "exec", "__dict__", "__globals__"),
    *("modules", "inspect", "getmembers", "attrgetter", "methodcaller", "resolve_name"),
    # A class can learn of its subclasses.
    *("__subclasses__", "__init_subclass__", "metaclass"),
    # A pickle holds functions by their names.
    *("pickle", "read_pickle", "allow_pickle", "cloudpickle", "dill", "joblib", "torch"),
}
# Any other decorator may register what it decorates.
_INERT_DECORATORS = re.compile(
    r"(\w+\.)*(dataclass|(cached_)?property|staticmethod|classmethod|(lru_)?cache|n?jit)(\(.*\))?"
)
_LINE: Any = {"lineno": 1, "col_offset": 0}
_PLAIN = (
    *(ast.Constant, ast.Name, ast.Attribute, ast.Tuple, ast.List, ast.Set, ast.Dict),
    *(ast.UnaryOp, ast.BinOp, ast.unaryop, ast.operator, ast.Load, ast.keyword),
)


class _Statement(NamedTuple):
    """``name`` is "" unless all that the statement does is to define that name.

    It reaches the ``names`` in its own module, and all its ``words`` in any other.
    """

    code: str
    name: str
    names: set[str]
    words: set[str]


def reached_names(modules: Mapping[Path, bytes], start: set[str]) -> dict[Path, Names]:
    """For each module, its definitions that the names in ``start`` can reach through them all."""
    parsed = {path: _parsed(text, path.parent) for path, text in modules.items()}
    words, before = {path: set[str]() for path in parsed}, None
    while before != words:
        before = dict(words)
        outside = {path: start.union(*(words[x] for x in words if x != path)) for path in parsed}
        kept = {path: _kept(parsed[path], outside[path]) for path in parsed}
        words = {path: {word for each in kept[path] for word in each.words} for path in parsed}
    looks_up = any(_LOOKUPS & each for each in words.values())
    return {
        path: None if looks_up else tuple(sorted({x.name for x in kept[path]})) for path in kept
    }


def digest(text: bytes, names: Names, folder: Path) -> str:
    """The checksum of what ``names`` can reach in a module that lies in ``folder``."""
    statements = _parsed(text, folder)
    kept = statements if names is None else _kept(statements, set(names))
    return hashlib.sha256("\n".join(each.code for each in kept).encode()).hexdigest()


def _kept(statements: list[_Statement], names: set[str]) -> list[_Statement]:
    kept = [each for each in statements if not each.name or each.name in names]
    more = names.union(*(each.names for each in kept))
    return kept if more == names else _kept(statements, more)


@lru_cache(maxsize=256)
def _parsed(text: bytes, folder: Path) -> list[_Statement]:
    try:
        with warnings.catch_warnings(action="ignore"):  # Importing the module shows them.
            module = ast.parse(text)
            for node in ast.walk(module) if b"__doc__" not in text else ():
                if isinstance(body := getattr(node, "body", None), list):
                    body[:] = [each for each in body if not _is_text(each)] or [ast.Pass(**_LINE)]
            found = [
                _Statement(ast.unparse(x), name, *_used(x)) for x, name in _definitions(module)
            ]
    except (SyntaxError, ValueError):
        return [_Statement(repr(text), "", set(), set())]
    # A module of the user's that is imported and never named is there for what it does.
    named = {word for each in found for word in each.words - {each.name}}
    idle = {each.name for each in found if each.name not in named}
    own = {name for name in idle if (folder / f"{name}.py").is_file()}
    return [each._replace(name="") if each.name in own else each for each in found]


def _is_text(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _definitions(module: ast.Module) -> Iterator[tuple[ast.stmt, str]]:
    """Each statement, with the name that it defines."""
    constructors = {"Path", "partial"}
    for node in _statements(module):
        yield node, (name := _defined(node, constructors))
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith("sklearn."):
            constructors.add(name)


def _statements(module: ast.Module) -> Iterator[ast.stmt]:
    """With an import of its own for each name."""
    for node in module.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single = copy(node)
                single.names = [alias]
                yield single
        else:
            yield node


def _defined(node: ast.stmt, constructors: Collection[str]) -> str:
    """The name that a statement defines, if that is all that it does; otherwise ""."""
    match node:
        case ast.Import([alias]):
            return alias.asname or alias.name.partition(".")[0]
        case ast.ImportFrom(module, [alias]) if module != "__future__" and alias.name != "*":
            return alias.asname or alias.name
        case ast.Assign([ast.Name(name)], value) if (
            _is_constant(value, constructors) and name[:2] != "__"
        ):
            return name
        case ast.If(test, _, []) if ast.unparse(test) == "__name__ == '__main__'":
            return MAIN
        case ast.FunctionDef(name) | ast.ClassDef(name) if name[:2] != "__" and _runs_nothing(node):
            return name
    return ""


def _runs_nothing(node: ast.stmt) -> bool:
    """Whether a definition, or a statement in a class, only binds a name."""
    decorators = map(ast.unparse, getattr(node, "decorator_list", ()))
    if not all(map(_INERT_DECORATORS.fullmatch, decorators)):
        return False
    match node:
        case ast.FunctionDef(_, arguments):
            return not any(isinstance(part, ast.Call) for part in ast.walk(arguments))
        case ast.ClassDef(_, bases, [], body):
            return all(map(_is_constant, bases)) and all(map(_runs_nothing, body))
        case (
            ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), _, value) | ast.Expr(value)
        ):
            return value is None or _is_constant(value)
    return isinstance(node, ast.Pass)


def _is_constant(value: ast.expr, constructors: Collection[str] = ()) -> bool:
    """Such as a list of labels, `Path(__file__).parent / "data.csv"` or `SVC(C=2)`."""
    return all(
        ast.unparse(part.func) in constructors
        if isinstance(part, ast.Call)
        else isinstance(part, _PLAIN)
        for part in ast.walk(value)
    )


def _used(node: ast.stmt) -> tuple[set[str], set[str]]:
    """The global names in a statement; and all its words, but for local variables.

    A string of several words may be a formula or a query that names a global.
    """
    parts = list(ast.walk(node))
    texts = [str(part.value) for part in parts if isinstance(part, ast.Constant)]
    words = [x.arg for x in parts if isinstance(x, ast.keyword) and x.arg == "metaclass"]
    codes = [compile(ast.Module([node], []), "", "exec", dont_inherit=True, optimize=0)]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        words += code.co_names
    names = {part.id for part in parts if isinstance(part, ast.Name)}.intersection(words)
    names |= words_in(" ".join(text for text in texts if not text.isidentifier()))
    return names, words_in(" ".join(texts + words))


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))
