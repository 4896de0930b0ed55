"""The ``torch-onto`` command. Each subcommand imports what it needs, so that help is instant."""

import sys
import warnings
from functools import cache, partial
from typing import Any

import typer

from .._messages import speaking_flags
from . import extending, models, taxonomies

_PLAIN: Any = {"rich_markup_mode": None, "pretty_exceptions_enable": False, "no_args_is_help": True}

app = typer.Typer(help="Classifiers that know your taxonomy.", add_completion=False, **_PLAIN)
taxonomy = typer.Typer(help="Show, convert or extend a taxonomy.", **_PLAIN)
for command in (
    models.train,
    models.predict,
    models.evaluate,
    models.audit,
    models.compare,
    models.export,
):
    app.command()(command)
for subcommand in (taxonomies.show, taxonomies.convert, extending.extend):
    taxonomy.command()(subcommand)
app.add_typer(taxonomy, name="taxonomy")


def main(arguments: list[str] | None = None) -> None:
    """Run the command. Bad input ends it with one message and exit status 1."""
    in_python = speaking_flags.set(True)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)  # From libraries, to programmers.
            warn_once = cache(partial(_say, "warning"))
            warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
            app(arguments, prog_name="torch-onto")
    except (OSError, ValueError, ImportError, FloatingPointError) as error:
        path, reason = (getattr(error, part, None) for part in ("filename", "strerror"))
        _say("error", f"{path}: {reason}." if path and reason else error)
        sys.exit(1)
    finally:
        speaking_flags.reset(in_python)


def _say(kind: str, message: object) -> None:
    print(f"{kind}: {message}", file=sys.stderr)
