"""Reading YAML, with messages that name the line."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from depbayes.errors import InputError


def read_yaml(file: Path) -> Mapping[str, Any]:
    content = parse_yaml(file, str(file))
    if not isinstance(content, dict):
        raise InputError(f"{file} must hold keys and values")
    return content


def parse_yaml(source: Path | str, name: str) -> Any:
    """As YAML 1.2, in which `1e-3` is a number and a repeated key is an error."""
    try:
        return YAML(typ="safe", pure=True).load(source)
    except MarkedYAMLError as error:
        problem = str(error.problem).split(" with value")[0]
        raise InputError(f"{name}, line {error.problem_mark.line + 1}: {problem}") from None
    except YAMLError as error:
        raise InputError(f"{name} is not YAML in UTF-8: {str(error).splitlines()[0]}") from None
