"""`make results` and `make studies` run these commands. Each ends by rewriting the tables in the docs."""

from pathlib import Path
from typing import Annotated

import typer

from core_models.inference.registry import shipped_models
from core_models.paths import cache_folder
from core_models.publishing import hidden, results, studies, trials
from core_models.publishing.docs import rewrite_tables

RUNS = cache_folder() / "studies"

commands = typer.Typer(add_completion=False)


@commands.command()
def answers(models: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Score the shipped models, or only those named, on the test splits."""
    for name in models or shipped_models():
        results.store_answers(name)
    rewrite_tables()


@commands.command()
def timings() -> None:
    """Time the shipped models and the papers' rivals. The machine should be idle."""
    results.store_timings()
    rewrite_tables()


@commands.command("studies")
def run_studies(runs: Path = RUNS) -> None:
    """Train and score the rival, the fair tables, the ablations and the hidden labels. Finished runs are reused."""
    studies.fine_tune_rival(runs)
    studies.fair_tables(runs)
    studies.ablations(runs)
    hidden.store_hidden(runs)
    rewrite_tables()


@commands.command("trials")
def run_trials() -> None:
    """Try `field` on spoiled photos and on a crop that it never saw."""
    trials.store_trials()
    rewrite_tables()


@commands.command()
def tables() -> None:
    """Only rewrite the tables."""
    rewrite_tables()


commands()
