"""Photo in, Diagnosis out: the one path that the pages, the command line and the API share."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Self

import numpy as np

from core_models.data.labels import crops_in, is_viral, spell
from core_models.data.photos import Source, name_of, read_photo
from core_models.errors import LeafLensError, PhotoError
from core_models.explain.confidence import confidence_map
from core_models.explain.features import as_picture
from core_models.explain.severity import Symptoms, find_symptoms
from core_models.inference.arrays import softmax
from core_models.inference.card import Card, read_card
from core_models.inference.cpu import THREADS, on_one_thread
from core_models.inference.familiarity import Familiarity, read_familiarity
from core_models.inference.look import Look, Runner, look_at
from core_models.inference.quality import flaw_of, is_grey
from core_models.inference.registry import model_folder, network_entry
from core_models.inference.runners import best_runner
from core_models.inference.verdict import decide, gaps_in_training, shows_leaf
from core_models.results import DEFAULT_MIN_SCORE, PREDICTIONS, Box, Diagnosis, Prediction

if TYPE_CHECKING:
    from core_models.networks.base import Network

MAX_WORKERS = 6  # each may hold a photo at full size
NO_COLOUR = "The photo has no colour, which tells many diseases apart."


@dataclass(frozen=True)
class Model:
    """A trained network with its card. It keeps nothing about a photo, so threads may share it."""

    name: str
    card: Card
    runner: Runner
    familiarity: Familiarity | None = None

    @classmethod
    def load(cls, name: str | os.PathLike[str], device: str | None = None) -> Self:
        folder = model_folder(name)
        card = read_card(folder)
        return cls(os.fspath(name), card, best_runner(folder, card, device), read_familiarity(folder, card))

    @classmethod
    def around(cls, network: Network, card: Card, name: str = "") -> Self:
        """A network as it is, uncompiled, such as one that is being trained."""
        from core_models.inference.eager import Eager

        return cls(name or card.network, card, Eager(network, card.preprocessing))

    @property
    def network(self) -> Network:
        return self.runner.network

    @property
    def device(self) -> str:
        return self.runner.device

    @property
    def finds_boxes(self) -> bool:
        return network_entry(self.card.network).finds_boxes

    def diagnose(self, source: Source, crop: str | None = None, min_score: float = DEFAULT_MIN_SCORE) -> Diagnosis:
        """Diagnose a path, a file's bytes or a Pillow image. One that cannot be read gets `status="error"`."""
        crop = self._known_crop(crop)
        try:
            look = self.look(source)
        except PhotoError as error:
            return Diagnosis(file=name_of(source), model=self.name, status="error", error=str(error))
        return self.judge(look, name_of(source), crop, min_score)

    def diagnose_many(
        self, sources: Iterable[Source], crop: str | None = None, min_score: float = DEFAULT_MIN_SCORE
    ) -> Iterator[Diagnosis]:
        """`diagnose` for each, in their order, but quicker."""
        return self.map(lambda model, source: model.diagnose(source, crop, min_score), sources)

    def map[T, R](self, work: Callable[[Model, T], R], items: Iterable[T]) -> Generator[R]:
        """`work` on several items at once, so that one photo is decoded while others are in the network."""
        first = list(islice(items := iter(items), 2))
        model = replace(self, runner=self.runner.for_many) if len(first) > 1 else self
        workers = min(MAX_WORKERS, THREADS + 1)
        with ThreadPoolExecutor(workers) as pool:
            yield from pool.map(partial(work, model), chain(first, items), buffersize=2 * workers)

    def look(self, source: Source) -> Look:
        """The slow half of `diagnose`: decode the photo and run the network."""
        size = self.card.preprocessing.size
        return look_at(read_photo(source, size), self.runner, size)

    def judge(self, look: Look, file: str, crop: str | None = None, min_score: float = 0) -> Diagnosis:
        """The quick half of `diagnose`."""
        diagnosis = self.glance(look, file, crop, min_score)
        if diagnosis.status != "diagnosed" or is_viral(str(diagnosis.label)) or NO_COLOUR in diagnosis.cautions:
            return diagnosis
        symptoms = self.symptoms(look, str(diagnosis.label))
        return diagnosis.model_copy(update={"severity": symptoms and symptoms.severity})

    @on_one_thread()
    def glance(self, look: Look, file: str, crop: str | None = None, min_score: float = 0) -> Diagnosis:
        """`judge` without the severity."""
        if not shows_leaf(look.outputs.embedding, self.card.calibration):
            return Diagnosis(file=file, model=self.name, status="not_a_leaf", size=look.full_size)
        labels, crop = self.card.labels, self._known_crop(crop)
        probabilities, selection, doubt = decide(look.outputs, self.card, crop, self.familiarity, min_score)
        doubt = flaw_of(look.pixels, look.full_size) or doubt
        likeliest = np.argsort(-probabilities, stable=True)[: min(PREDICTIONS, np.count_nonzero(probabilities))]
        corners = _in_pixels(look.outputs.boxes[selection.candidates], look).tolist()
        return Diagnosis(
            file=file,
            model=self.name,
            status="uncertain" if doubt else "diagnosed",
            reason=doubt,
            cautions=(*gaps_in_training(labels[likeliest[0]], self.card), *[NO_COLOUR] * is_grey(look.pixels)),
            predictions=tuple(Prediction(label=labels[i], probability=float(probabilities[i])) for i in likeliest),
            boxes=tuple(
                Box(label=labels[index], score=score, xyxy=xyxy)
                for index, score, xyxy in zip(
                    selection.labels.tolist(), selection.scores.tolist(), corners, strict=True
                )
                if score >= min_score
            ),
            size=look.full_size,
        )

    @on_one_thread()
    def symptoms(self, look: Look, label: str) -> Symptoms | None:
        """The masks behind the severity, for the leaf that most surely has this label."""
        if not network_entry(self.card.network).outlines_leaves:
            return None
        outputs, features = look.outputs, look.features[0][0]
        scores = outputs.leafness * softmax(outputs.box_logits)[:, self.card.labels.index(label)]
        return find_symptoms(look.pixels, features, outputs.boxes[scores.argmax()])

    def grad_cam(self, look: Look, target: str | Box) -> np.ndarray:
        """Where the evidence is for a label or for one of `judge`'s boxes: a square map, 0 to 1, of the whole photo."""
        from core_models.explain.gradcam import grad_cam  # the grad-cam package is slow to import

        if isinstance(target, str):
            return grad_cam(self.network, look, self.card.labels.index(target))
        candidate = np.abs(_in_pixels(look.outputs.boxes, look) - target.xyxy).sum(1).argmin()
        return grad_cam(self.network, look, self.card.labels.index(target.label), int(candidate))

    def confidence_map(self, look: Look) -> np.ndarray:
        """How sure a detector is of a leaf at each place: a square map, 0 to 1, of the whole photo."""
        return confidence_map(look.outputs.boxes, look.outputs.leafness)

    def inner_maps(self, look: Look) -> dict[str, np.ndarray]:
        """The network's own pictures by title, if it has any: (h, w) of heat or (h, w, 3) of colour, 0 to 1."""
        inner = self.network.inner_maps(self.network.as_tensors(look.features))
        return {title: as_picture(maps[0].numpy(force=True)) for title, maps in inner.items()}

    def _known_crop(self, crop: str | None) -> str | None:
        if not crop:
            return None
        crops = crops_in(self.card.labels)
        if spell(crop) not in crops:
            known = f"It knows: {', '.join(crops)}." if crops else "Its labels name no crop."
            raise LeafLensError(f"The model {self.name} does not know the crop '{crop}'. {known}")
        return spell(crop)


def _in_pixels(boxes: np.ndarray, look: Look) -> np.ndarray:
    return (boxes * np.array(look.full_size * 2)).round(1)
