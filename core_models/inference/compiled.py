"""The CPU's runner: a model compiled by OpenVINO, once, and kept in the user's cache."""

import hashlib
import io
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from queue import SimpleQueue
from typing import IO, TYPE_CHECKING, Self
from zipfile import BadZipFile, ZipFile

import numpy as np
import openvino as ov

from core_models.files import write_whole
from core_models.inference.card import WEIGHTS_FILE, Card
from core_models.inference.cpu import THREADS, instruction_sets, precisions
from core_models.inference.registry import network_entry
from core_models.networks.outputs import Outputs
from core_models.paths import cache_folder

if TYPE_CHECKING:
    from core_models.networks.base import Network

MAX_STREAMS = 4
PACKAGE = Path(__file__).parents[1]
# What a compiled model was made by.
SOURCES = ("networks/**/*.py", "inference/compiler.py", "inference/devices.py", "inference/int8.py")

type Arrays = tuple[np.ndarray, ...]

# OpenVINO's bindings can deadlock if two threads give them their first arrays at once.
_first_pass, _has_run = threading.Lock(), threading.Event()


class NotCompilable(Exception):
    """The network has an operation that the exporter or OpenVINO lacks."""


@dataclass(frozen=True)
class Compiled:
    """With the cache warm, torch's network is built only if a heatmap or a training run asks for it."""

    folder: Path
    file: Path  # in the cache
    load_network: Callable[[], Network]
    precision: str
    streams: int = 1  # photos that may be under way at once, each on its share of the cores
    _loading: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def of(cls, folder: Path, card: Card, load_network: Callable[[], Network]) -> Self:
        precision = next(each for each in precisions() if each in network_entry(card.network).precisions)
        file = cache_folder() / "compiled" / f"{_key(folder, card, precision)}.zip"
        compiled = cls(folder.resolve(), file, load_network, precision)
        if not file.exists():
            compiled._idle  # noqa: B018 (so that a fault shows now, and not at the first photo)
        return compiled

    @property
    def network(self) -> Network:
        return self.load_network()

    @property
    def device(self) -> str:
        return "cpu"

    @cached_property
    def for_many(self) -> Self:
        return replace(self, streams=min(MAX_STREAMS, THREADS))

    def __call__(self, pixels: np.ndarray) -> tuple[list[np.ndarray], Outputs[np.ndarray]]:
        """Each photo goes through by itself, so its answer cannot depend on another."""
        with nullcontext() if _has_run.is_set() else _first_pass:
            features, outputs = zip(*map(self._run, pixels), strict=True)
            _has_run.set()
        return _joined(features), Outputs(*_joined(outputs))

    def _run(self, photo: np.ndarray) -> tuple[Arrays, Arrays]:
        with self._loading:
            idle = self._idle
        network, decoding = requests = idle.get()
        try:
            raw = len(decoding.model_inputs)  # the network's last outputs; its first are the features
            arrays = network.infer([photo[None]], share_inputs=True).to_tuple()
            return arrays[:-raw], decoding.infer(list(arrays[-raw:]), share_inputs=True).to_tuple()
        finally:
            idle.put(requests)

    @cached_property
    def _idle(self) -> SimpleQueue[list[ov.InferRequest]]:
        """For each stream that is free, a request to each part."""
        cores = {"INFERENCE_NUM_THREADS": THREADS, "NUM_STREAMS": self.streams}
        blobs, idle = _read(self.file) or self._compile(), SimpleQueue[list[ov.InferRequest]]()
        parts = [ov.Core().import_model(blobs[p], "CPU", hint | cores) for p, hint in hints(self.precision).items()]
        for _ in range(self.streams):
            idle.put([part.create_infer_request() for part in parts])
        return idle

    def _compile(self) -> dict[str, bytes]:
        """In another process, since torch's exporter patches every module while it works, even another thread's."""
        self.load_network()  # fetches the backbone, and names the fault of a damaged model
        print(f"Compiling {self.folder.name} for this CPU. That takes some seconds, once.", file=sys.stderr)
        command = [sys.executable, "-m", "core_models.inference.compiler", str(self.folder), self.precision]
        done = subprocess.run(command, capture_output=True, cwd=PACKAGE.parent)
        if done.returncode or not (blobs := _read(io.BytesIO(done.stdout))):
            raise NotCompilable(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
        with suppress(OSError):  # a full or read-only disk costs only time
            write_whole(self.file, done.stdout)
        return blobs


def hints(precision: str) -> dict[str, dict[str, str | int]]:
    """OpenVINO's options for each part. Left to itself, it would round the boxes too."""
    types = {"network": "bf16" if precision == "bf16" else "f32", "decoding": "f32"}
    return {part: {"INFERENCE_PRECISION_HINT": kind} for part, kind in types.items()}


def _key(folder: Path, card: Card, precision: str) -> str:
    digest = hashlib.sha256(repr((ov.get_version(), precision, instruction_sets())).encode())
    digest.update(card.model_dump_json(include={"network", "options", "labels", "preprocessing", "backbone"}).encode())
    sources = sorted(file for pattern in SOURCES for file in PACKAGE.glob(pattern))
    for file in (*sources, folder / WEIGHTS_FILE):
        with suppress(OSError):  # loading the network will say what is wrong
            digest.update(file.read_bytes())
    return digest.hexdigest()[:24]


def _read(file: Path | IO[bytes]) -> dict[str, bytes] | None:
    """The zip's checksums keep a damaged file from giving wrong answers."""
    with suppress(OSError, BadZipFile, KeyError, EOFError, ValueError, RuntimeError), ZipFile(file) as archive:
        return {part: archive.read(part) for part in ("network", "decoding")}
    return None


def _joined(photos: tuple[Arrays, ...]) -> list[np.ndarray]:
    return [np.concatenate(arrays) for arrays in zip(*photos, strict=True)]
