"""The part of a user's module that some of its functions can reach.

Methods and figures often share a file. An edit to one must not compute another again, so the
functions, classes, constants and imports that nothing names are left out of the file's checksum.
Where code may look a name up at run time, the whole file counts.
"""

import ast
import hashlib
import re
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from copy import copy
from types import CodeType

# Among the names, it asks for the checksum of format 2, which left out functions alone.
FORMAT_2 = "(format 2)"
MAIN = "(as a script)"  # the name of an `if __name__ == "__main__":` block

_LOOKUPS = {
    *("globals", "locals", "vars", "dir", "getattr", "eval", "exec", "__dict__", "__globals__"),
    *("modules", "inspect", "getmembers", "attrgetter", "methodcaller", "resolve_name"),
    # A class can learn of its subclasses.
    *("__subclasses__", "__init_subclass__", "metaclass"),
    # A pickle holds functions by their names.
    *("pickle", "read_pickle", "allow_pickle", "cloudpickle", "dill", "joblib", "torch"),
}
# Importing one of these changes no result, but for `sklearn.experimental`.
_INERT_PACKAGES = {
    *sys.stdlib_module_names,
    *("matplotlib", "numpy", "pandas", "scipy", "seaborn", "sklearn", "statsmodels"),
}
_INERT_PACKAGES.remove("__future__")
# Any other decorator may register what it decorates.
_INERT_DECORATORS = re.compile(
    r"(\w+\.)*(dataclass|(cached_)?property|staticmethod|classmethod|(lru_)?cache|n?jit)(\(.*\))?"
)
_IMPORT = re.compile(r"^\s*(?:from (\w[\w.]*) )?import (\([^)]*\)|.+)", re.MULTILINE)
_PLAIN = (
    *(ast.Constant, ast.Name, ast.Attribute, ast.Tuple, ast.List, ast.Set, ast.Dict),
    *(ast.UnaryOp, ast.BinOp, ast.unaryop, ast.operator, ast.Load, ast.keyword),
)


def roots(
    text: bytes, called: set[str], others: Iterable[bytes], options: object
) -> tuple[str, ...] | None:
    """The names that the config calls or other code mentions; None if any may be reached."""
    mentioned = {word for other in others for word in _words(other.decode(errors="replace"))}
    if mentioned & _LOOKUPS:
        return None
    mentioned |= _words(repr(options))
    defined = {name for _, name in _definitions(ast.parse(text))}
    return tuple(sorted(called | (mentioned & defined)))


def reached(text: bytes, names: tuple[str, ...] | None) -> bytes:
    """The module without the definitions that ``names`` cannot reach."""
    try:
        kept = None if names is None else _reachable(ast.parse(text), set(names))
    except SyntaxError:
        kept = None
    return text if kept is None else kept.encode()


def digest(text: bytes, names: tuple[str, ...] | None) -> str:
    return hashlib.sha256(reached(text, names)).hexdigest()


def imported_modules(code: str) -> Iterator[str]:
    """The dotted names that its import statements may mean."""
    for package, names in _IMPORT.findall(code):
        listed = re.findall(r"[\w.]+", names)
        yield from [package, *(f"{package}.{name}" for name in listed)] if package else listed


def strings_in(options: object) -> Iterator[str]:
    if isinstance(options, str):
        yield options
    elif isinstance(options, dict | list):
        for value in options.values() if isinstance(options, dict) else options:
            yield from strings_in(value)


def _reachable(module: ast.Module, words: set[str]) -> str | None:
    if FORMAT_2 in words:
        statements = [
            (node, _function_name(node), _words(ast.unparse(node))) for node in module.body
        ]
    else:
        statements = [(node, name, _used(node)) for node, name in _definitions(module)]
    while True:
        kept = [(node, used) for node, name, used in statements if not name or name in words]
        if all(used <= words for _, used in kept):
            return None if words & _LOOKUPS else "\n".join(ast.unparse(node) for node, _ in kept)
        words = words.union(*(used for _, used in kept))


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
        case ast.Import([alias]) if _is_inert(alias.name):
            return alias.asname or alias.name.partition(".")[0]
        case ast.ImportFrom(str(module), [alias], 0) if _is_inert(module) and alias.name != "*":
            return alias.asname or alias.name
        case ast.Assign([ast.Name(name)], value) if (
            _is_constant(value, constructors) and name[:2] != "__"
        ):
            return name
        case ast.Expr(ast.Constant(str())):
            return "__doc__"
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


def _function_name(node: ast.stmt) -> str:
    """Of a function that format 2 could leave out; otherwise ""."""
    if isinstance(node, ast.FunctionDef) and not node.name.startswith("__"):
        calls = any(isinstance(part, ast.Call) for part in ast.walk(node.args))
        return "" if calls or node.decorator_list else node.name
    return ""


def _is_inert(module: str) -> bool:
    return module.partition(".")[0] in _INERT_PACKAGES and "experimental" not in module


def _is_constant(value: ast.expr, constructors: Collection[str] = ()) -> bool:
    """Such as a list of labels, `Path(__file__).parent / "data.csv"` or `SVC(C=2)`."""
    return all(
        ast.unparse(part.func) in constructors
        if isinstance(part, ast.Call)
        else isinstance(part, _PLAIN)
        for part in ast.walk(value)
    )


def _used(node: ast.stmt) -> set[str]:
    """The names in a statement, but for local variables, and the words in its strings.

    A string may be a formula or a query that names a global. A docstring is neither.
    """
    parts = list(ast.walk(node))
    docstrings = {part.value for part in parts if isinstance(part, ast.Expr)}
    constants = (
        part for part in parts if isinstance(part, ast.Constant) and part not in docstrings
    )
    texts = [part.value for part in constants if isinstance(part.value, str)]
    texts += [
        part.arg for part in parts if isinstance(part, ast.keyword) and part.arg == "metaclass"
    ]
    with warnings.catch_warnings(action="ignore"):  # Importing the module shows them.
        codes = [compile(ast.Module([node], []), "", "exec", dont_inherit=True, optimize=0)]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        texts += code.co_names
    return _words(" ".join(texts))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))
