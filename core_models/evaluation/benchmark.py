"""Same photos, same machine, one table."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from core_models.data.datasets import read_split
from core_models.data.drawings import draw_leaf
from core_models.data.examples import Example
from core_models.data.photos import read_photo
from core_models.diagnosis import Model
from core_models.evaluation.costs import count_parameters, multiply_adds, peak_bytes
from core_models.evaluation.metrics import evaluate
from core_models.evaluation.tables import accuracy_columns, training_columns
from core_models.evaluation.timing import time_interleaved
from core_models.inference.card import CARD_FILE, WEIGHTS_FILE, Card, Preprocessing, read_card
from core_models.inference.devices import describe_hardware, find_device, has_fast_bf16
from core_models.inference.eager import Eager
from core_models.inference.registry import DEFAULT_MODEL, is_network, model_folder, network_entry, shipped_models
from core_models.inference.weights import build_network

ROUNDS = 30
PHOTO_SIZE = (4000, 3000)
UNTRAINED_SIZE = 224

type Progress = Callable[[float, str], object]  # the share of a stage that is done, and what the stage is


def benchmark(
    names: Sequence[str],
    dataset: Path | None = None,
    device: str | None = None,
    batch: int = 1,
    rounds: int = ROUNDS,
    on_progress: Progress = lambda share, stage: None,
    sizes: Mapping[str, int] = {},
) -> pd.DataFrame:
    """A row for each model. A bare network is timed with random weights, at 224 px or its `sizes`, and not scored."""
    examples = read_split(dataset, "test") if dataset else []
    where, models = find_device(device), list[Model]()
    for name in dict.fromkeys(names):
        on_progress(len(models) / len(names), "Loading the models")
        models.append(_load(name, where, sizes.get(name, UNTRAINED_SIZE)))
    rows = measure(models, batch, rounds, on_progress)
    for row, model in zip(rows, models, strict=True):
        if dataset and model.card.recipe:
            scores = evaluate(model, _tracked(examples, f"Scoring {model.name}", on_progress))
            row |= accuracy_columns(dataset.name, scores)
    return pd.DataFrame(rows)


def measure(models: Sequence[Model], batch: int, rounds: int, on_progress: Progress) -> list[dict[str, Any]]:
    """Each model's cost and speed: the network alone on `batch` photos, and one 12 MP JPEG from bytes to answer."""
    draw_leaf(0, 12).resize(PHOTO_SIZE).save(jpeg := io.BytesIO(), "JPEG", quality=92)
    photo, device = jpeg.getvalue(), torch.device(models[0].device)
    jobs: dict[tuple[str, str], Callable[[], object]] = {}
    for model in models:
        size = model.card.preprocessing.size
        pixels = np.stack([read_photo(photo, size).square(size)] * batch)
        jobs[model.name, "network"] = partial(Eager(model.network, model.card.preprocessing), pixels)
        if not isinstance(model.runner, Eager):
            jobs[model.name, "compiled"] = partial(model.runner, pixels)
        jobs[model.name, "photo"] = partial(model.diagnose, photo)
    times = time_interleaved(list(jobs.values()), device, rounds, lambda share: on_progress(share, "Timing"))
    median, slow = (dict(zip(jobs, np.percentile(times, rank, 1), strict=True)) for rank in (50, 95))
    return [
        {
            "model": (name := model.name),
            **_cost_columns(model),
            "peak_memory_mb": peak_bytes(model.network, jobs[name, "network"]) / 1e6,
            "network_ms": median[name, "network"],
            "network_ms_p95": slow[name, "network"],
            "compiled_ms": median.get((name, "compiled")),
            "photo_ms": median[name, "photo"],
            "photo_ms_p95": slow[name, "photo"],
            "photos_per_second": 1000 * batch / median.get((name, "compiled"), median[name, "network"]),
            **training_columns(model.card),
            "batch": batch,
            "hardware": describe_hardware(model.device, "bf16" if has_fast_bf16(device) else "fp32"),
        }
        for model in models
    ]


def _load(name: str, device: torch.device, size: int) -> Model:
    if name in shipped_models() or (Path(name) / CARD_FILE).is_file() or not is_network(name):
        return Model.load(name, str(device))
    labels, backbone = read_card(model_folder(DEFAULT_MODEL)).labels, network_entry(name).backbone
    card = Card(network=name, labels=labels, preprocessing=Preprocessing(size=size), backbone=backbone)
    return untrained(name, card, device)


def untrained(name: str, card: Card, device: torch.device) -> Model:
    network = build_network(card).eval().requires_grad_(False).to(device)
    return Model.around(network, card.model_copy(update={"recipe": {}}), name)


def _cost_columns(model: Model) -> dict[str, float | None]:
    card = model.card
    own = (model_folder(model.name) / WEIGHTS_FILE).stat().st_size / 1e6 if card.recipe else None
    return {
        "parameters_m": count_parameters(model.network) / 1e6,
        "trained_m": count_parameters(build_network(card), trained_only=True) / 1e6,
        "multiply_adds_g": multiply_adds(model.network, card.preprocessing.size) / 1e9,
        "file_mb": own and own + (card.backbone.megabytes if card.backbone else 0),
    }


def _tracked(examples: list[Example], stage: str, on_progress: Progress) -> Iterator[Example]:
    for done, example in enumerate(examples):
        on_progress(done / len(examples), stage)
        yield example
