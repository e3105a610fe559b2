"""`rparity study`: the two papers' analyses and simulations, each from one command."""

import typer

from .mixture_simulation import mixture_simulation

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Run a published study. Repeat an interrupted command to resume it.",
)
app.command()(mixture_simulation)
