"""Teach a trained `field` new labels. Only its two naming layers change, so each photo is looked at once."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from safetensors.torch import load_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from torch import Tensor
from torch.nn.functional import linear

from core_models.data.examples import Example
from core_models.diagnosis import Model
from core_models.evaluation.records import Track
from core_models.inference.arrays import margin
from core_models.inference.card import WEIGHTS_FILE, Calibration
from core_models.inference.weights import unpack
from core_models.networks.field import on_leaves
from core_models.training.calibration import eased_bias, fit_confidence
from core_models.training.plan import Plan

type Layer = tuple[Tensor, Tensor]  # weight and bias


class Taught(NamedTuple):
    tensors: dict[str, Tensor]
    calibration: Calibration
    confusion: pd.DataFrame  # on the validation part, before the layers learned from it too


def teach(start: Path, plan: Plan, track: Track) -> Taught:
    parent = Model.load(start)
    labels, examples = plan.card.labels, plan.train + plan.held_out
    truth = torch.tensor([labels.index(str(example.label)) for example in examples])
    inputs = [torch.stack(column) for column in zip(*parent.map(_inputs, track(examples)), strict=True)]

    train, valid = slice(len(plan.train)), slice(len(plan.train), None)
    logits = torch.stack([linear(seen[valid], *_fit(seen[train], truth[train])) for seen in inputs]).mean(0)
    counts = confusion_matrix(truth[valid], logits.argmax(1), labels=range(len(labels)))

    (photo_weight, photo_bias), (patch_weight, patch_bias) = (_fit(seen, truth) for seen in inputs)
    layers = {
        "name_photo.weight": photo_weight,
        "name_photo.bias": photo_bias,
        "name_patch.weight": patch_weight[..., None, None],
        "name_patch.bias": patch_bias,
    }
    return Taught(
        unpack(load_file(start / WEIGHTS_FILE)) | layers,
        _accepting(inputs[0], parent.card.calibration).model_copy(
            update=fit_confidence(logits.numpy(), truth[valid].numpy())
        ),
        pd.DataFrame(counts, pd.Index(labels, name="truth"), labels),
    )


@torch.no_grad()
def _inputs(parent: Model, example: Example) -> Sequence[Tensor]:
    """What the layer that names the photo reads, and what the one that names the patches reads on the leaves."""
    maps = parent.network.head(parent.network.as_tensors(parent.look(example.path).features))
    return maps.embedding[0].cpu(), on_leaves(maps.patches, maps)[0].cpu()


def _fit(inputs: Tensor, truth: Tensor) -> Layer:
    rule = LogisticRegression(alpha=10, class_weight="balanced", max_iter=1000).fit(inputs, truth)
    layer = np.column_stack([rule.coef_, rule.intercept_])
    rows = torch.tensor(np.vstack([-layer, layer]) / 2 if len(layer) == 1 else layer).float()  # two labels give one row
    return rows[:, :-1], rows[:, -1]


def _accepting(embeddings: Tensor, calibration: Calibration) -> Calibration:
    """The parent's rule for "leaf", which has seen real non-leaves, eased for the new crop."""
    margins = margin(embeddings.numpy(), calibration.leaf_weights, calibration.leaf_bias)
    return Calibration(leaf_weights=calibration.leaf_weights, leaf_bias=eased_bias(calibration.leaf_bias, margins))
