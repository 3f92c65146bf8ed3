"""Fit a `Familiarity` to the embeddings of a trained network's own photos."""

import torch
from safetensors.torch import save
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from core_models.inference.familiarity import Familiarity

SHRINKAGE = 0.1  # of the mean variance, added in every direction
ODDS = (1.0, 0.5)  # log odds for each standard deviation, among hard photos, of the cosine and of the nearness


def fit_familiarity(
    embeddings: Tensor, truth: Tensor, sick: Tensor, hard: Tensor, answers: Tensor, outdoors: Tensor | None = None
) -> bytes:
    """The file, from training photos' embeddings and labels, which labels are sick, and hard photos' with answers.

    `outdoors` marks the training photos of a kind that the model must not be sure of.
    """
    units = normalize(embeddings.double())
    centre, members = units.mean(0), one_hot(truth, len(sick)).double()
    means = members.T @ (units - centre) / members.sum(0).clamp(min=1)[:, None]
    scatter = (units - centre - means[truth]).T.cov()
    scatter += SHRINKAGE * scatter.diag().mean() * torch.eye(len(scatter))
    whitening = torch.linalg.cholesky(scatter.inverse()).half().double()
    parts = {"centre": centre, "whitening": whitening, "prototypes": means @ whitening}
    parts["sickness"] = _fit_rule(units, sick[truth])
    if outdoors is not None:
        parts["outdoors"] = _fit_rule(units, outdoors)

    likeness = torch.stack(Familiarity(**parts, odds=torch.zeros(3)).likeness(hard.double()))
    seen = likeness[:, range(len(answers)), answers]  # (2, photos)
    weights = torch.tensor(ODDS) / seen.std(1)
    parts["odds"] = torch.cat([weights, -(weights @ seen.mean(1))[None]])
    return save({name: (t.half() if t is whitening else t.float()).contiguous() for name, t in parts.items()})


def _fit_rule(units: Tensor, marked: Tensor) -> Tensor:
    """Strongly regularised, so that it learns what the marked photos share and not each label."""
    mean, spread = units.mean(0), units.std(0).clamp(min=1e-4)
    rule = LogisticRegression(alpha=100, class_weight="balanced", max_iter=1000).fit((units - mean) / spread, marked)
    weights = torch.tensor(rule.coef_[0]) / spread
    return torch.cat([weights, torch.tensor(rule.intercept_) - weights @ mean])
