"""The `colonnade` command. Commands import what they need when they run, which keeps `--help` quick."""

import typer

from colonnade_service.cli import server

app = typer.Typer(
    help="Train and serve cortically inspired classifiers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(server.serve)
app.command()(server.worker)


def main() -> None:
    app()
