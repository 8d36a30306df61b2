"""The JSON Schema and the page of keys, both written from the models by `make generated`."""

import json
from collections.abc import Iterator
from inspect import cleandoc
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from depbayes.jobs.config import config_model
from depbayes.montecarlo.config import OwnCall, Scenario, SimulationSettings

_OPENING = """# The config

<!-- Written by `make generated`, from the models that validate it. -->

A config is checked before any job starts. [Changing a study](studies.md) has examples, and
[limits](limits.md) the largest sizes.
"""


def generated() -> dict[str, str]:
    """Each generated file's text, by its path in the project."""
    schema = json.dumps(config_model().model_json_schema(), indent=1, ensure_ascii=False)
    return {
        "config/config.schema.json": schema + "\n",
        "docs/config.md": "\n".join([_OPENING, *_lines()]),
    }


def _lines() -> Iterator[str]:
    """Each key is listed once, where it is first met."""
    listed: set[tuple[str, str, str]] = set()
    shared: list[tuple[str, type[BaseModel]]] = [
        ("Any study or scenario", SimulationSettings),
        ("Any scenario", Scenario),
        ("Your own code", OwnCall),
    ]
    sections = [("Top level", config_model()), *shared]
    for key, model in _nested(config_model()):
        if model not in dict(sections).values():
            sections.append((f"`{key}`", model))
    for heading, model in sections:
        yield f"## {heading}\n\n{cleandoc(model.__doc__ or '')}\n"
        yield "| Key | Default | Meaning |\n|---|---|---|"
        for key, field in model.model_fields.items():
            row = key, _default(field), " ".join(str(field.description).split())
            if row not in listed or not issubclass(model, SimulationSettings | OwnCall):
                yield "| `{}` | {} | {} |".format(*row)
            listed.add(row)
        yield ""


def _nested(model: type[BaseModel], above: str = "") -> Iterator[tuple[str, type[BaseModel]]]:
    """Each model inside this one, by its dotted key."""
    for key, field in model.model_fields.items():
        for suffix, inner in _models_in(field.annotation):
            yield f"{above}{key}{suffix}", inner
            yield from _nested(inner, f"{above}{key}{suffix}.")


def _models_in(annotation: Any, suffix: str = "") -> Iterator[tuple[str, type[BaseModel]]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield suffix, annotation
    for argument in get_args(annotation):
        yield from _models_in(argument, ".NAME" if get_origin(annotation) is dict else suffix)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if isinstance(value, BaseModel) or value in (None, "", [], {}, ()):
        return ""
    return "`" + json.dumps(value).replace('"', "") + "`"


if __name__ == "__main__":
    for name, text in generated().items():
        Path(name).write_text(text, encoding="utf-8")
