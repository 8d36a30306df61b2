"""The base of every config section and of every command's options."""

import csv
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    WrapValidator,
    model_validator,
)

from depbayes.errors import InputError


class Model(BaseModel):
    """Frozen, with a suggestion for a mistyped key. An attribute's docstring is its help text."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        ser_json_inf_nan="constants",  # for the options of users' own code
        use_attribute_docstrings=True,
        defer_build=True,  # A job uses few of the models, and building them all is slow.
    )

    @model_validator(mode="before")
    @classmethod
    def _suggest_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            strangers = [key for key in given if key not in cls.model_fields]
            if strangers:
                raise ValueError(unknown("key", str(strangers[0]), list(cls.model_fields)))
        return given

    @classmethod
    def checked(cls, given: Any) -> Self:
        """The validated model, or an InputError that names each key at fault."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            lines = [f"{key}: {text}" if key else text for key, text in problems(error)[:10]]
            raise InputError("\n".join(lines)) from None


def skip_help_texts() -> None:
    """For a job, which shows no help: reading the docstrings is a fifth of its start-up."""
    Model.model_config["use_attribute_docstrings"] = False


class Options(Model):
    """What a command takes, from flags, from a case in the config, or from a Python call."""

    model_config = ConfigDict(coerce_numbers_to_str=True)  # A column may be named 2020.

    @property
    def inputs(self) -> list[Path]:
        """The files that the command reads: every option that holds a path."""
        return [value for _, value in self if isinstance(value, Path)]


@dataclass(frozen=True)
class Flag:
    """How an option looks on the command line: `Annotated[int, Flag("N")]`."""

    metavar: str
    positional: bool = False
    aliases: tuple[str, ...] = ()


def _split_at_commas(given: Any) -> Any:
    if isinstance(given, str):
        names = next(csv.reader([given.strip()], skipinitialspace=True), [])
        return [name.strip() for name in names]
    return given


CommaSeparated = BeforeValidator(_split_at_commas)
Names = Annotated[list[str], CommaSeparated]


class Written(str):
    """Text from a config file, with that file's ``folder``, as seen from the first file's."""

    folder = "."


def from_home(given: Any) -> Any:
    """A path as seen from the first config file, whichever file it was written in."""
    if isinstance(given, Written) and given.folder != ".":
        return os.path.normpath(Path(given.folder, given))
    return given


FileName = Annotated[str, BeforeValidator(from_home)]


def problems(error: ValidationError) -> list[tuple[str, str]]:
    """The dotted key and the message of each fault."""
    return [
        (".".join(str(part) for part in fault["loc"] if part != "[key]"), _explained(fault))
        for fault in error.errors()
    ]


def _explained(fault: Any) -> str:
    if fault["type"] == "value_error":
        return str(fault["msg"]).removeprefix("Value error, ")
    if fault["type"] == "missing":
        return "is missing; add it"
    if fault["type"] in ("model_type", "dict_type"):
        return "must hold keys and values, indented under it"
    return f"{fault['msg'].removeprefix('Input ')}, not {fault['input']!r:.60}"


def unknown(kind: str, name: str, known: Sequence[str]) -> str:
    nearest = get_close_matches(name, known, n=1)
    fix = f"did you mean '{nearest[0]}'?" if nearest else f"use one of {', '.join(known)}"
    return f"unknown {kind} '{name}'; {fix}"


@contextmanager
def config_key(key: str, joint: str = ": ", note: str = "") -> Iterator[None]:
    """Put a config key in front of an InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{key}{joint}{error}{note}") from None


def described_as(expected: str) -> WrapValidator:
    """One message for a value that can take several forms, in place of one for each form."""

    def validate(value: Any, handler: Any) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"must be {expected}") from None

    return WrapValidator(validate)
