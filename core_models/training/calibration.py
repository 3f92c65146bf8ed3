"""Fit what turns a trained network's outputs into honest answers. The network itself is not changed."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from PIL import Image
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from tqdm import tqdm

from core_models.data.drawings import draw_blank, draw_leaf
from core_models.data.examples import Example
from core_models.data.labels import is_healthy
from core_models.data.photos import Source
from core_models.diagnosis import Model
from core_models.inference.arrays import softmax, unit
from core_models.inference.card import Calibration
from core_models.inference.familiarity import unpack_familiarity
from core_models.networks.outputs import Outputs
from core_models.training.familiarity import fit_familiarity

BLANKS, DRAWN_LEAVES = 60, 12
LEAVES_REFUSED = 0.02  # at most, of the hardest photos
RIGHT_WHEN_DIAGNOSED = 0.94
FAILING = 0.5  # a top-1 under this on field photos
SURE_IN_THE_LAB = 0.9  # the least sureness from which such a model answers
MIN_HARD_PHOTOS = 100  # with fewer, the spread of their likeness is too uncertain to judge others by
TYPICAL_PHOTOS = {True: 40, False: 30}  # of each label, with boxes and without


def calibrate(
    model: Model, train: list[Example], valid: list[Example], not_leaves: list[Example]
) -> tuple[Calibration, bytes | None]:
    """With the file of the model's `Familiarity`, if there are enough photos to fit one."""
    drawn_leaves, blanks = _drawings()
    leaves = [example.path for example in valid] + drawn_leaves
    outputs = _outputs(model, leaves + [example.path for example in not_leaves] + blanks)

    # Lab photos are easy and would make every threshold too bold. Boxed photos are the ones from fields.
    labels = model.card.labels
    known = [number for number, example in enumerate(valid) if example.label in labels]
    hardest = [number for number in known if valid[number].boxes] or known

    embeddings = unit(np.stack([output.embedding for output in outputs]))
    weights, bias = fit_refusal(embeddings, np.arange(len(outputs)) < len(leaves), hardest)
    refusal = Calibration(leaf_weights=tuple(weights.astype(float).round(4)), leaf_bias=bias)
    return fit_doubt(model, refusal, train, [valid[n] for n in hardest], [outputs[n] for n in hardest])


def fit_doubt(
    model: Model, refusal: Calibration, train: list[Example], hard: list[Example], outputs: list[Outputs[np.ndarray]]
) -> tuple[Calibration, bytes | None]:
    """Add to `refusal` all that tells `diagnosed` from `uncertain`. The `outputs` are those of the `hard` photos."""
    labels = model.card.labels
    logits, embeddings, truth = *_stacked(outputs), _numbered(hard, labels)
    if len(hard) < MIN_HARD_PHOTOS or len({is_healthy(str(example.label)) for example in train}) < 2:
        return refusal.model_copy(update=fit_confidence(logits, truth)), None

    typical, sick = _few_of_each_label(train), np.array([not is_healthy(label) for label in labels])
    _, learned = _stacked(_outputs(model, [example.path for example in typical]))
    boxed = np.array([bool(example.boxes) for example in typical])
    fails_outdoors = boxed.any() and not boxed.all() and (logits.argmax(1) == truth).mean() < FAILING
    outdoors = boxed if fails_outdoors else None
    file = fit_familiarity(learned, _numbered(typical, labels), sick, embeddings, logits.argmax(1), outdoors)
    sureness = partial(unpack_familiarity(file).sureness, embedding=embeddings)
    fitted = fit_confidence(logits, truth, sureness)
    if fails_outdoors:  # the few field photos that would pass may be right by luck
        fitted["min_probability"] = max(SURE_IN_THE_LAB, float(sureness(softmax(logits / fitted["temperature"])).max()))
    return refusal.model_copy(update=fitted | {"familiarity_sha256": hashlib.sha256(file).hexdigest()}), file


def fit_confidence(
    logits: np.ndarray, truth: np.ndarray, sureness: Callable[[np.ndarray], np.ndarray] = np.copy
) -> dict[str, Any]:
    temperature, answers = fit_temperature(logits, truth), logits.argmax(1)
    threshold = fit_threshold(sureness(softmax(logits / temperature))[range(len(answers)), answers], answers == truth)
    return {"temperature": round(temperature, 4), "min_probability": round(threshold, 4)}


def _outputs(model: Model, sources: Sequence[Source]) -> list[Outputs[np.ndarray]]:
    return [look.outputs for look in model.map(Model.look, tqdm(sources, "Calibrating", unit="photo", leave=False))]


def _stacked(outputs: list[Outputs[np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    return np.stack([each.logits for each in outputs]), np.stack([each.embedding for each in outputs])


def _numbered(examples: list[Example], labels: Sequence[str]) -> np.ndarray:
    return np.array([labels.index(str(example.label)) for example in examples])


def _few_of_each_label(examples: list[Example]) -> list[Example]:
    groups: dict[tuple[str | None, bool], list[Example]] = {}
    for example in examples:
        groups.setdefault((example.label, bool(example.boxes)), []).append(example)
    return [
        group[number]
        for (_, boxed), group in groups.items()
        for number in np.linspace(0, len(group) - 1, min(len(group), TYPICAL_PHOTOS[boxed])).astype(int)
    ]


@cache
def _drawings() -> tuple[list[Image.Image], list[Image.Image]]:
    """Without drawn leaves, the drawn blanks would teach that nothing drawn is a leaf."""
    return [draw_leaf(100 + n, n % 3 * 6) for n in range(DRAWN_LEAVES)], [draw_blank(seed) for seed in range(BLANKS)]


def fit_refusal(embeddings: np.ndarray, is_leaf: np.ndarray, hardest: list[int]) -> tuple[np.ndarray, float]:
    """A linear rule for "leaf", eased where cross-validation shows that it would refuse too many hard leaves."""
    rule = LogisticRegression(alpha=1 / 30, class_weight="balanced", max_iter=1000)
    folds = StratifiedKFold(shuffle=True, random_state=0)
    unseen = cross_val_predict(rule, embeddings, is_leaf, cv=folds, method="decision_function")
    rule.fit(embeddings, is_leaf)
    return rule.coef_[0], eased_bias(rule.intercept_[0], unseen[hardest])


def eased_bias(bias: float, margins_of_leaves: np.ndarray) -> float:
    return round(float(bias - min(0, np.quantile(margins_of_leaves, LEAVES_REFUSED))), 4)


def fit_temperature(logits: np.ndarray, truth: np.ndarray) -> float:
    """Temperature scaling (Guo et al. 2017). The bounds keep a flawless split from making all answers certain."""
    fit = minimize_scalar(lambda t: -log_softmax(logits / t, 1)[range(len(truth)), truth].mean(), bounds=(0.5, 5))
    return float(fit.x)


def fit_threshold(probabilities: np.ndarray, right: np.ndarray) -> float:
    """The lowest probability, from one half up, above which answers are right often enough; 1 if none is."""
    order = np.argsort(-probabilities, stable=True)
    accuracy = right[order].cumsum() / np.arange(1, len(order) + 1)
    good = probabilities[order][accuracy >= RIGHT_WHEN_DIAGNOSED]
    return max(0.5, float(good[-1])) if len(good) else 1
