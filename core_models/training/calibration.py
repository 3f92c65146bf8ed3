"""Fit what turns a trained network's outputs into honest answers. The network itself is not changed."""

from functools import cache

import numpy as np
import torch
from PIL import Image
from scipy.optimize import minimize_scalar
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize
from tqdm import tqdm

from core_models.data.drawings import draw_blank, draw_leaf
from core_models.data.examples import Example
from core_models.diagnosis import Model
from core_models.inference.card import Calibration

BLANKS, DRAWN_LEAVES = 60, 12
LEAVES_REFUSED = 0.02  # at most, of the hardest photos
RIGHT_WHEN_DIAGNOSED = 0.94


def calibrate(model: Model, valid: list[Example], not_leaves: list[Example]) -> Calibration:
    drawn_leaves, blanks = _drawings()
    leaves = [example.path for example in valid] + drawn_leaves
    sources = leaves + [example.path for example in not_leaves] + blanks
    outputs = [look.outputs for look in model.map(Model.look, tqdm(sources, "Calibrating", unit="photo", leave=False))]

    # Lab photos are easy and would make every threshold too bold. Boxed photos are the ones from fields.
    labels = model.card.labels
    known = [number for number, example in enumerate(valid) if example.label in labels]
    hardest = [number for number in known if valid[number].boxes] or known

    embeddings = normalize(torch.stack([output.embedding for output in outputs])).numpy()
    weights, bias = fit_refusal(embeddings, np.arange(len(sources)) < len(leaves), hardest)
    logits = torch.stack([outputs[number].logits for number in hardest])
    truth = torch.tensor([labels.index(valid[number].label) for number in hardest])
    refusal = Calibration(leaf_weights=tuple(weights.astype(float).round(4)), leaf_bias=bias)
    return refusal.model_copy(update=fit_confidence(logits, truth))


def fit_confidence(logits: Tensor, truth: Tensor) -> dict[str, float]:
    temperature = fit_temperature(logits, truth)
    probabilities, answers = (logits / temperature).softmax(1).max(1)
    threshold = fit_threshold(probabilities, answers == truth)
    return {"temperature": round(temperature, 4), "min_probability": round(threshold, 4)}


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


def fit_temperature(logits: Tensor, truth: Tensor) -> float:
    """Temperature scaling (Guo et al. 2017). The bounds keep a flawless split from making all answers certain."""
    return float(minimize_scalar(lambda t: cross_entropy(logits / t, truth).item(), bounds=(0.5, 5)).x)


def fit_threshold(probabilities: Tensor, right: Tensor) -> float:
    """The lowest probability, from one half up, above which answers are right often enough; 1 if none is."""
    ordered, order = probabilities.sort(descending=True)
    accuracy = right[order].cumsum(0) / torch.arange(1, len(order) + 1)
    good = ordered[accuracy >= RIGHT_WHEN_DIAGNOSED]
    return max(0.5, float(good[-1])) if len(good) else 1
