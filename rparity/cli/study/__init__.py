"""`rparity study`: the two papers' analyses and simulations, each from one command."""

import typer

from .gamm_simulation import gamm_simulation
from .mixture_simulation import mixture_simulation
from .twins import twins

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Run a published study. Repeat an interrupted command to resume it.",
)
app.command()(gamm_simulation)
app.command()(mixture_simulation)
app.command()(twins)
