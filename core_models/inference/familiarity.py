"""Two second opinions from a photo's embedding: is it like the label's training photos, and is the leaf sick at all."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from safetensors.torch import load
from torch import Tensor
from torch.nn.functional import normalize

from core_models.errors import LeafLensError
from core_models.inference.card import FAMILIARITY_FILE, Card


@dataclass(frozen=True)
class Familiarity:
    """Embeddings are (..., D). In the whitened space, each label's photos scatter about equally in all directions."""

    centre: Tensor  # (D,), of the training photos' unit embeddings
    whitening: Tensor  # (D, D)
    prototypes: Tensor  # (L, D): each label's mean, whitened
    odds: Tensor  # (3,): the weights of `likeness`, and a bias
    sickness: Tensor  # (D + 1,): a logistic regression over all crops, and its bias
    outdoors: Tensor | None = None  # likewise for "a field photo"; only a model that fails on those has one

    def likeness(self, embedding: Tensor) -> tuple[Tensor, Tensor]:
        """To each label, (..., L): the cosine, which a new disease lowers, and the nearness, which a new crop does."""
        whitened = (normalize(embedding, dim=-1) - self.centre) @ self.whitening
        cosines = normalize(whitened, dim=-1) @ normalize(self.prototypes, dim=-1).T
        return cosines, -(whitened[..., None, :] - self.prototypes).square().sum(-1)

    def sureness(self, probabilities: Tensor, embedding: Tensor) -> Tensor:
        """The probabilities (..., L), raised where the photo is typical of the label and lowered where it is not."""
        cosines, nearness = self.likeness(embedding)
        odds = probabilities.logit(1e-6) + self.odds[0] * cosines + self.odds[1] * nearness + self.odds[2]
        return odds.sigmoid() * (1 if self.outdoors is None else 1 - _chance(embedding, self.outdoors)[..., None])

    def chance_of_sick(self, embedding: Tensor) -> Tensor:
        return _chance(embedding, self.sickness)


def _chance(embedding: Tensor, rule: Tensor) -> Tensor:
    return ((normalize(embedding, dim=-1) * rule[:-1]).sum(-1) + rule[-1]).sigmoid()


def unpack_familiarity(content: bytes) -> Familiarity:
    return Familiarity(**{name: tensor.float() for name, tensor in load(content).items()})


def read_familiarity(folder: Path, card: Card) -> Familiarity | None:
    if not (expected := card.calibration.familiarity_sha256):
        return None
    file = folder / FAMILIARITY_FILE
    if not file.is_file() or hashlib.sha256(content := file.read_bytes()).hexdigest() != expected:
        raise LeafLensError(f"{file} is missing, damaged or belongs to another card.")
    return unpack_familiarity(content)
