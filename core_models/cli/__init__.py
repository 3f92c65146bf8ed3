"""The `leaflens` command. Each subcommand imports its heavy libraries itself, so that help is quick."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from core_models import load_model
from core_models.cli import diagnosing, studying
from core_models.cli.shared import MODEL_HELP
from core_models.data.labels import crops_in
from core_models.errors import LeafLensError, naming_faults
from core_models.inference.card import read_card
from core_models.inference.registry import model_folder, models_in, network_entry, shipped_models
from core_models.paths import models_folder, shipped

commands = typer.Typer(
    help="Diagnose plant disease from leaf photos.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@commands.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def app(
    context: typer.Context,
    phone: Annotated[bool, typer.Option("--phone", help="Serve a phone on the same network or hotspot.")] = False,
    address: Annotated[str | None, typer.Option("--server.address", help="The address to listen on.")] = None,
    port: Annotated[int | None, typer.Option("--server.port", help="[default: 8501]")] = None,
) -> None:
    """Open the dashboard. Further options, such as --server.headless true, go to Streamlit."""
    from streamlit.web.cli import main as streamlit

    from core_models.cli.phone import serving_a_phone

    with serving_a_phone(address, port) if phone else nullcontext({"address": address, "port": port}) as server:
        options = [f"--server.{name}={value}" for name, value in server.items() if value]
        streamlit(["run", str(shipped("streamlit_app.py")), *options, *context.args], prog_name="streamlit")


@commands.command()
def models() -> None:
    """List the shipped models, and those in your own folder of models."""
    for name in shipped_models():
        card = read_card(model_folder(name))
        knows = f"{len(card.labels)} labels, {len(crops_in(card.labels))} crops"
        print(f"{name:16}{knows:21}{network_entry(card.network).summary}")
    for name in models_in(models_folder()):
        print(name)


@commands.command()
def download() -> None:
    """Fetch everything that the models need to work offline, and compile them for this machine."""
    from core_models.inference.backbones import backbone_file

    for backbone in {read_card(model_folder(name)).backbone for name in shipped_models()}:
        if backbone:
            backbone_file(backbone)
    for name in shipped_models():
        load_model(name)
    print("LeafLens is ready to work offline.", file=sys.stderr)


@commands.command()
def export(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)],
    out: Annotated[Path, typer.Option(dir_okay=False, help="The new ONNX file.")],
) -> None:
    """Write a model as ONNX, with its labels and preprocessing."""
    from core_models.inference.export import export_onnx
    from core_models.inference.familiarity import read_familiarity
    from core_models.inference.weights import load_network

    if out.exists():
        raise LeafLensError(f"{out} exists. Give another --out, or delete it.")
    card = read_card(folder := model_folder(model))
    export_onnx(load_network(folder, card), card, read_familiarity(folder, card), out)


commands.command()(diagnosing.diagnose)
commands.command()(diagnosing.survey)
commands.command()(diagnosing.watch)
commands.command()(studying.train)
commands.command()(studying.evaluate)
commands.command()(studying.benchmark)
commands.command()(studying.ablate)


def main() -> None:
    try:
        with naming_faults():
            commands()
    except LeafLensError as error:
        sys.exit(f"leaflens: {error}")
