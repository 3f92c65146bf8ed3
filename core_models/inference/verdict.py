"""From a network's outputs to an answer: is it a leaf, which label, and is that sure enough to say."""

from typing import NamedTuple

import numpy as np

from core_models.data.labels import condition_of, crop_of, in_words, is_healthy
from core_models.inference.arrays import Array, library_of, margin, softmax
from core_models.inference.boxes import Selection, select_boxes
from core_models.inference.card import Calibration, Card
from core_models.inference.familiarity import Familiarity
from core_models.networks.outputs import Outputs
from core_models.results import DEFAULT_MIN_SCORE, LOWEST_SCORE

OTHER_CROP_ODDS = 0.05  # how often a given crop is taken to be wrong
SURELY_SICK = 0.5  # the score from which a sick leaf takes over a healthy headline
SURE_OF_HEALTH = 0.85  # needed from the check across crops, for a label whose opposite the model could not recognise

UNFAMILIAR = (
    "It is unlike the photos that the model learned from, so it may be another crop or another problem. "
    "Photograph one affected leaf so that it fills the frame, or ask an adviser."
)
MAY_BE_HEALTHY = "The leaf does not look clearly sick, and may be healthy. If it has symptoms, photograph them closer."
MAY_BE_SICK = "The leaf may have a problem that the model does not know. If you see symptoms, ask an adviser."


class Verdict(NamedTuple):
    probabilities: np.ndarray  # (L,); 0 for the labels of other crops
    selection: Selection
    doubt: str | None  # why the answer is `uncertain`


def shows_leaf(embedding: Array, calibration: Calibration) -> Array:
    """For each embedding (..., D), whether it is a leaf's."""
    weights = library_of(embedding).asarray(calibration.leaf_weights or (0.0,))
    return margin(embedding, weights, calibration.leaf_bias) >= 0


def decide(
    outputs: Outputs[np.ndarray],
    card: Card,
    crop: str | None,
    familiarity: Familiarity | None = None,
    min_score: float = 0,
) -> Verdict:
    """Boxes under `min_score` may be left out."""
    labels, calibration = card.labels, card.calibration
    allowed = np.array([crop in (None, crop_of(label)) for label in labels])
    sick = np.array([not is_healthy(label) for label in labels])

    photo = given_crop(outputs.logits / calibration.temperature, allowed)
    leaves = given_crop(outputs.box_logits / calibration.temperature, allowed)
    weakest = max(LOWEST_SCORE, min(min_score, DEFAULT_MIN_SCORE))
    selection = select_boxes(outputs.boxes, outputs.leafness, leaves * allowed, weakest)

    # Healthy leaves around a sick one do not make the plant healthy.
    sick_boxes = np.flatnonzero(sick[selection.labels] & (selection.scores >= DEFAULT_MIN_SCORE))
    if len(sick_boxes) and not sick[(photo * allowed).argmax()] and selection.scores[sick_boxes[0]] >= SURELY_SICK:
        photo, familiarity = leaves[selection.candidates[sick_boxes[0]]], None  # the embedding is of the others

    best, doubt = int((photo * allowed).argmax()), None
    if not allowed[photo.argmax()]:
        doubt = f"It looks more like {crop_of(labels[photo.argmax()]).replace('_', ' ')}. Check the crop."
    elif len(sick_boxes) and not sick[best]:
        suspected = in_words(labels[selection.labels[sick_boxes[0]]]).lower()
        doubt = f"It looks mostly healthy, but one leaf may be sick ({suspected}). Photograph that leaf closer."
    elif not sure_enough(photo, outputs.embedding, card, familiarity)[best]:
        torn, second = photo[best] < calibration.min_probability, np.argsort(-photo * allowed, stable=True)[1]
        doubt = _why_unsure(labels[best], labels[second], crop) if torn else UNFAMILIAR
    elif familiarity and not health_agrees(outputs.embedding, card, familiarity)[best]:
        doubt = MAY_BE_HEALTHY if sick[best] else MAY_BE_SICK
    return Verdict(photo * allowed, selection, doubt)


def sure_enough(probabilities: Array, embedding: Array, card: Card, familiarity: Familiarity | None) -> Array:
    """For each label, (..., L). However typical the photo, an answer must be likelier than not."""
    if not familiarity:
        return probabilities >= card.calibration.min_probability
    return (familiarity.sureness(probabilities, embedding) >= card.calibration.min_probability) & (probabilities >= 0.5)


def health_agrees(embedding: Array, card: Card, familiarity: Familiarity) -> Array:
    """For each label, (..., L), whether the leaf looks as sick or as healthy as the label says, whatever the crop."""
    library, sick = library_of(embedding), familiarity.chance_of_sick(embedding)[..., None]
    healthy, needed = library.asarray(list(map(is_healthy, card.labels))), library.asarray(_health_needs(card))
    return library.where(healthy, 1 - sick, sick) >= needed


def _health_needs(card: Card) -> list[float]:
    """A crop's other side is unknown if it has no label, or only lab labels while this one is from the field."""
    sides = {label: (crop_of(label), is_healthy(label)) for label in card.labels}
    anywhere, outdoors = set(sides.values()), {sides[label] for label in sides.keys() - card.lab_only}
    return [
        0.5 if (crop, not healthy) in (anywhere if label in card.lab_only else outdoors) else SURE_OF_HEALTH
        for label, (crop, healthy) in sides.items()
    ]


def _why_unsure(first: str, second: str, crop: str | None) -> str:
    closer = "Photograph one affected leaf so that it fills the frame."
    if crop_of(first) == crop_of(second):
        pair = " or ".join(condition_of(label).replace("_", " ") for label in (first, second))
        return f"It may be {pair}, or a problem that the model does not know. {closer}"
    if crop:
        return f"It fits none of the labels that the model knows for this crop. {closer}"
    return "The crop is unclear, and may be one that the model does not know. Name the crop if it is listed."


def gaps_in_training(label: str, card: Card) -> list[str]:
    """What the model never saw, and so could not rule out in choosing this label."""
    healthy = {is_healthy(known) for known in card.labels if crop_of(known) == crop_of(label)}
    gaps = []
    if healthy == {True}:
        gaps.append("The model knows no disease of this crop, so it may call a sick leaf healthy.")
    if healthy == {False}:
        gaps.append("The model has never seen a healthy leaf of this crop, so it may call one sick.")
    if label in card.lab_only:
        gaps.append("This label was learned from lab photos, and is untested in the field.")
    return gaps


def given_crop(logits: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Probabilities with the user's crop as strong evidence, but not as proof: some crops have one label."""
    return softmax(logits + np.log(np.where(allowed, 1, OTHER_CROP_ODDS), dtype=np.float32))
