"""Two second opinions from a photo's embedding: is it like the label's training photos, and is the leaf sick at all."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from safetensors.numpy import load

from core_models.errors import LeafLensError
from core_models.inference.arrays import Array, logit, margin, sigmoid, unit
from core_models.inference.card import FAMILIARITY_FILE, Card


@dataclass(frozen=True)
class Familiarity:
    """Embeddings are (..., D). In the whitened space, each label's photos scatter about equally in all directions."""

    centre: Array  # (D,), of the training photos' unit embeddings
    whitening: Array  # (D, D)
    prototypes: Array  # (L, D): each label's mean, whitened
    odds: Array  # (3,): the weights of `likeness`, and a bias
    sickness: Array  # (D + 1,): a logistic regression over all crops, and its bias
    outdoors: Array | None = None  # likewise for "a field photo"; only a model that fails on those has one

    def likeness(self, embedding: Array) -> tuple[Array, Array]:
        """To each label, (..., L): the cosine, which a new disease lowers, and the nearness, which a new crop does."""
        whitened = (unit(embedding) - self.centre) @ self.whitening
        return unit(whitened) @ unit(self.prototypes).T, -((whitened[..., None, :] - self.prototypes) ** 2).sum(-1)

    def sureness(self, probabilities: Array, embedding: Array) -> Array:
        """The probabilities (..., L), raised where the photo is typical of the label and lowered where it is not."""
        cosines, nearness = self.likeness(embedding)
        odds = logit(probabilities) + self.odds[0] * cosines + self.odds[1] * nearness + self.odds[2]
        return sigmoid(odds) * (1 if self.outdoors is None else 1 - _chance(embedding, self.outdoors)[..., None])

    def chance_of_sick(self, embedding: Array) -> Array:
        return _chance(embedding, self.sickness)


def _chance(embedding: Array, rule: Array) -> Array:
    return sigmoid(margin(embedding, rule[:-1], rule[-1]))


def unpack_familiarity(content: bytes) -> Familiarity:
    return Familiarity(**{name: array.astype("float32") for name, array in load(content).items()})


def read_familiarity(folder: Path, card: Card) -> Familiarity | None:
    if not (expected := card.calibration.familiarity_sha256):
        return None
    file = folder / FAMILIARITY_FILE
    if not file.is_file() or hashlib.sha256(content := file.read_bytes()).hexdigest() != expected:
        raise LeafLensError(f"{file} is missing, damaged or belongs to another card.")
    return unpack_familiarity(content)
