"""A command line made from an options model, so that each option is declared once."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args, get_origin

import click
from pydantic import ValidationError
from pydantic.fields import FieldInfo

from depbayes.errors import InputError
from depbayes.options import Flag, Options, problems

if TYPE_CHECKING:
    from depbayes.plotting.result import Result

Given = TypeVar("Given", bound=Options)


def command_for(
    name: str, model: type[Given], short_help: str
) -> Callable[[Callable[[Given], "Result"]], click.Command]:
    """Turn ``run(options) -> Result`` into a command with a flag for each option, and `--out`."""

    def decorate(run: Callable[[Given], "Result"]) -> click.Command:
        def callback(out: Path, **flags: Any) -> None:
            options = _validated(model, flags)
            _check_writable(out)
            result = run(options)
            written = result.publish(out, name, options.inputs)
            click.echo("\n".join(result.summary))
            if result.preview:
                click.echo(f"\n{result.preview}\n")
            click.echo(f"Wrote {', '.join(written)} in {out}.")

        parameters = [_parameter(key, field) for key, field in model.model_fields.items()]
        parameters.sort(key=lambda parameter: not parameter.required)
        out = click.Option(
            ["--out"],
            required=True,
            type=click.Path(path_type=Path),
            metavar="DIR",
            help="The folder for the results.",
        )
        return click.Command(
            name,
            callback=callback,
            params=[*parameters, out],
            help=run.__doc__,
            short_help=short_help,
        )

    return decorate


def _parameter(key: str, field: FieldInfo) -> click.Parameter:
    """Values stay text, and a flag that is not given stays None: the model does the rest."""
    flag = next((item for item in field.metadata if isinstance(item, Flag)), Flag(key.upper()))
    is_file = Path in (field.annotation, *get_args(field.annotation))
    kind = click.Path(exists=True, dir_okay=False) if is_file else None
    if flag.positional:
        return click.Argument([key], type=kind, metavar=flag.metavar)
    names = [_spelled(key), *flag.aliases, key]
    text = (field.description or "").replace("`", "")
    if field.annotation is bool:
        return click.Option(names, is_flag=True, default=None, help=text)
    if field.is_required():
        return click.Option(names, required=True, metavar=flag.metavar, help=text)
    if field.default not in (None, "", [], ()):
        text += f"  [default: {field.default}]"
    if get_origin(field.annotation) is Literal:
        return click.Option(names, type=click.Choice(get_args(field.annotation)), help=text)
    return click.Option(names, type=kind, metavar=flag.metavar, help=text)


def _validated(model: type[Given], flags: dict[str, Any]) -> Given:
    try:
        return model.model_validate({k: v for k, v in flags.items() if v is not None})
    except ValidationError as error:
        key, text = problems(error)[0]
        raise click.UsageError(
            f"Invalid value for '{_spelled(key.split('.')[0])}': {text}" if key else text
        ) from None


def _check_writable(out: Path) -> None:
    """Refuse before the long work, not after it."""
    nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, so the results cannot go into {out}.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is read-only. Choose another --out.")


def _spelled(key: str) -> str:
    return "--" + key.replace("_", "-")
