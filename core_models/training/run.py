"""A run from its plan to a finished model folder."""

import sys
from functools import partial
from pathlib import Path
from statistics import fmean

import pandas as pd
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import set_seed

from core_models.data.examples import Example
from core_models.diagnosis import Model
from core_models.errors import LeafLensError
from core_models.evaluation.familiar import remember_photos
from core_models.evaluation.metrics import evaluate
from core_models.evaluation.records import Track
from core_models.files import write_whole
from core_models.inference.card import (
    CARD_FILE,
    CONFUSION_FILE,
    CURVE_FILE,
    FAMILIARITY_FILE,
    WEIGHTS_FILE,
    Calibration,
    Card,
    read_card,
)
from core_models.inference.devices import best_device, has_fast_bf16
from core_models.inference.weights import load_network, pack
from core_models.networks.base import Network
from core_models.training.batches import Batches
from core_models.training.calibration import calibrate
from core_models.training.checkpoint import CHECKPOINT_FILE, RunState
from core_models.training.heads import teach
from core_models.training.learner import Learner
from core_models.training.loop import fit
from core_models.training.plan import Plan
from core_models.training.start import starting_network
from core_models.training.teacher import lessons_from

PLAN_FILE = "unfinished.json"  # the card of a run that is under way


def run(plan: Plan, out: Path, resume: bool = False, track: Track = iter) -> None:
    """`track` shows the progress of a run that trains the heads only."""
    if resume and (out / CARD_FILE).exists() and read_card(out).recipe == plan.card.recipe:
        print(f"The model in {out} is already finished.", file=sys.stderr)
        return
    _claim(out, plan.card, resume)
    if plan.start and plan.recipe.heads_only:
        _teach_heads(plan, plan.start, out, track)
    else:
        _train(plan, out)


def _teach_heads(plan: Plan, parent: Path, out: Path, track: Track) -> None:
    tensors, calibration, confusion = teach(parent, plan, track)
    write_whole(out / WEIGHTS_FILE, pack(tensors))
    write_whole(out / CONFUSION_FILE, confusion.to_csv().encode())
    print(f"On the validation part, with a column for each answer:\n{confusion.to_string()}", file=sys.stderr)
    _seal(plan, calibration, plan.train + plan.held_out, out)


def _train(plan: Plan, out: Path) -> None:
    device = best_device()
    accelerator = Accelerator(
        cpu=device.type == "cpu",
        mixed_precision="bf16" if has_fast_bf16(device) else "no",
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=min(plan.recipe.depths) < 1)],
    )
    if accelerator.is_main_process:
        photos = f"{len(plan.train)} photos of {len(plan.card.labels)} labels"
        print(f"Training on {accelerator.num_processes} × {device.type}: {photos}.", file=sys.stderr)
    set_seed(plan.recipe.seed)
    network = starting_network(plan.card, plan.start)
    with accelerator.main_process_first():
        cached = plan.recipe.teacher and not plan.recipe.live_teacher
        lessons = lessons_from(str(plan.recipe.teacher), plan.train) if cached else None
    share = slice(accelerator.process_index, None, accelerator.num_processes)
    batches = Batches(plan.train, plan.card.labels, plan.recipe, lessons, share)
    learner = Learner(network, plan.card, plan.recipe)
    state = fit(accelerator, learner, batches, partial(_validate, plan), out / CHECKPOINT_FILE)
    if accelerator.is_main_process:
        _finish(plan, state, out)
    accelerator.end_training()


def _claim(out: Path, card: Card, resume: bool) -> None:
    """Make sure that the run overwrites no model, and goes on from no other run's checkpoint."""
    if (out / CARD_FILE).exists() or ((out / WEIGHTS_FILE).exists() and not (out / PLAN_FILE).exists()):
        raise LeafLensError(f"{out} already holds a model. Give another --out, or delete that folder.")
    if not (out / CHECKPOINT_FILE).exists():
        write_whole(out / PLAN_FILE, card.model_dump_json(indent=1).encode())
    elif not resume:
        raise LeafLensError(f"{out} holds an unfinished run. Add --resume to go on with it, or give another --out.")
    elif Card.model_validate_json((out / PLAN_FILE).read_bytes()) != card:
        raise LeafLensError(f"The run in {out} has other data or settings, listed in {PLAN_FILE}. Repeat its command.")


def _validate(plan: Plan, network: Network) -> dict[str, float]:
    """Each data set's figures, and a score in which boxed and unboxed sets count the same."""
    figures: dict[str, float] = {}
    kinds: dict[bool, list[float]] = {}
    for name, examples in plan.valid.items():
        scores = evaluate(Model.around(network, plan.card), examples)
        for figure, value in scores.model_dump(include={"top1", "map50"}, exclude_none=True).items():
            figures[f"{name} {figure}"] = value
            kinds.setdefault(bool(examples[0].boxes), []).append(value)
    return {"score": fmean(map(fmean, kinds.values())), **figures}


@torch.no_grad()
def _finish(plan: Plan, state: RunState, out: Path) -> None:
    """Calibrate the weights as they are stored."""
    write_whole(out / WEIGHTS_FILE, pack(state.best))
    write_whole(out / CURVE_FILE, pd.DataFrame(state.curve).round(4).to_csv(index=False).encode())
    model = Model.around(load_network(out, plan.card).to(best_device()), plan.card)
    calibration, familiarity = calibrate(model, plan.train, plan.held_out, plan.not_leaves)
    if familiarity:
        write_whole(out / FAMILIARITY_FILE, familiarity)
    _seal(plan, calibration, plan.train, out)


def _seal(plan: Plan, calibration: Calibration, learned: list[Example], out: Path) -> None:
    """The card comes last: only with it is the folder a model."""
    remember_photos(out, learned, plan.start)
    card = plan.card.model_copy(update={"calibration": calibration})
    write_whole(out / CARD_FILE, f"{card.model_dump_json(indent=1)}\n".encode())
    for leftover in (CHECKPOINT_FILE, PLAN_FILE):
        (out / leftover).unlink(missing_ok=True)
    print(f"The model is in {out}. Try: leaflens diagnose PHOTO --model {out}", file=sys.stderr)
