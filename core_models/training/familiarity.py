"""Fit a `Familiarity` to the embeddings of a trained network's own photos."""

import numpy as np
from safetensors.numpy import save
from sklearn.linear_model import LogisticRegression

from core_models.inference.arrays import unit
from core_models.inference.familiarity import Familiarity

SHRINKAGE = 0.1  # of the mean variance, added in every direction
ODDS = (1.0, 0.5)  # log odds for each standard deviation, among hard photos, of the cosine and of the nearness


def fit_familiarity(
    embeddings: np.ndarray,
    truth: np.ndarray,
    sick: np.ndarray,
    hard: np.ndarray,
    answers: np.ndarray,
    outdoors: np.ndarray | None = None,
) -> bytes:
    """The file, from training photos' embeddings and labels, which labels are sick, and hard photos' with answers.

    `outdoors` marks the training photos of a kind that the model must not be sure of.
    """
    units = unit(embeddings.astype(float))
    centre, members = units.mean(0), np.eye(len(sick))[truth]
    means = members.T @ (units - centre) / members.sum(0).clip(min=1)[:, None]
    scatter = np.cov((units - centre - means[truth]).T)
    scatter += SHRINKAGE * scatter.diagonal().mean() * np.eye(len(scatter))
    whitening = np.linalg.cholesky(np.linalg.inv(scatter)).astype(np.float16)
    parts = {"centre": centre, "whitening": whitening, "prototypes": means @ whitening}
    parts["sickness"] = _fit_rule(units, sick[truth])
    if outdoors is not None:
        parts["outdoors"] = _fit_rule(units, outdoors)

    likeness = np.stack(Familiarity(**parts, odds=np.zeros(3)).likeness(hard))
    seen = likeness[:, range(len(answers)), answers]  # (2, photos)
    weights = np.array(ODDS) / seen.std(1, ddof=1)
    parts["odds"] = np.append(weights, -weights @ seen.mean(1))
    return save(
        {name: np.ascontiguousarray(a, np.float16 if a is whitening else np.float32) for name, a in parts.items()}
    )


def _fit_rule(units: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """Strongly regularised, so that it learns what the marked photos share and not each label."""
    mean, spread = units.mean(0), units.std(0, ddof=1).clip(min=1e-4)
    rule = LogisticRegression(alpha=100, class_weight="balanced", max_iter=1000).fit((units - mean) / spread, marked)
    weights = rule.coef_[0] / spread
    return np.append(weights, rule.intercept_ - weights @ mean)
