"""The JSON Schema and the page of keys, both written from the models by `make generated`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from depbayes.jobs.config import config_model
from depbayes.montecarlo import config

Schema = dict[str, Any]

_OPENING = """# The config

<!-- Written by `make generated`, from the models that validate it. -->

A config is checked before any job starts. [Your first study](first-study.md) has an example, and
[limits](limits.md) the largest sizes.
"""
# Other sections have these keys without saying so.
_SHARED: dict[str, Any] = {
    "Any study or scenario": config.SimulationSettings,
    "Any scenario": config.Scenario,
    "Your own code": config.OwnCall,
    "Your own process": config.OwnProcess,
    "Your own method": config.OwnMethod,
    "Your own measure": config.OwnMeasure,
}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_TYPES = {"string": "text", "array": "list", "object": "mapping"}


def generated() -> dict[str, str]:
    """Each generated file's text, by its path in the project."""
    schema = config_model().model_json_schema()
    return {
        "config/config.schema.json": json.dumps(schema, indent=1, ensure_ascii=False) + "\n",
        "docs/config.md": "\n".join([_OPENING, *_lines(schema)]),
    }


def _lines(schema: Schema) -> Iterator[str]:
    """Each key is described once, where it is first met."""
    sections = [("Top level", schema), *((x, _SHARED[x].model_json_schema()) for x in _SHARED)]
    for key, model in _nested(schema, schema["$defs"]):
        if (model["title"], model["description"]) not in (
            (x["title"], x["description"]) for _, x in sections
        ):
            sections.append((f"`{key}`", model))
    places, above = dict[str, str](), ""
    for heading, model in sections:
        lines, repeated = [], []
        for key, field in model["properties"].items():
            default = field.get("default")
            is_shown = not (isinstance(default, dict) or default in (None, "", []))
            line = f"- `{key}` ({_values(field) or 'value or list'}"
            line += ", required" * (key in model.get("required", ()))
            line += ", default `{}`".format(json.dumps(default).replace('"', "")) * is_shown
            line += "): " + " ".join(field["description"].split())
            if line not in places:
                lines.append(line)
            elif places[line] not in _SHARED or heading.startswith("`cases"):
                repeated.append(f"`{key}`")
            places.setdefault(line, heading)
        lines += [f"- As above: {', '.join(repeated)}."] * bool(repeated)
        yield from [f"## {heading}\n"] * (heading != above)
        yield from (model["description"] + "\n", *lines, "")
        above = heading


def _nested(part: Schema, models: Schema, key: str = "") -> Iterator[tuple[str, Schema]]:
    """Each model inside this part of the schema, by its dotted key."""
    if "$ref" in part:
        yield key, (part := models[part["$ref"].rpartition("/")[2]])
    inner = [(key, each) for each in part.get("anyOf", ())]
    inner += [(f"{key}.{name}".lstrip("."), x) for name, x in part.get("properties", {}).items()]
    if isinstance(named := part.get("additionalProperties"), dict):
        inner.append((f"{key}.NAME", named))
    for name, each in inner:
        yield from _nested(each, models, name)


def _values(field: Schema) -> str:
    if "anyOf" in field:
        return " or ".join(dict.fromkeys(filter(None, map(_values, field["anyOf"]))))
    if names := [field["const"]] if "const" in field else field.get("enum"):
        return ", ".join(f"`{name}`" for name in names)
    kind: str = field.get("type", "object" * ("$ref" in field))
    if "enum" in field.get("items", ()):
        return f"list of {_values(field['items'])}"
    bounds = (f" {sign}{field[name]:,}" for name, sign in _BOUNDS.items() if name in field)
    return (_TYPES.get(kind, kind) + "".join(bounds)) * (kind != "null")


if __name__ == "__main__":
    for name, text in generated().items():
        Path(name).write_text(text, encoding="utf-8")
