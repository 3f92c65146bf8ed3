import io
import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from core_models.cli import main
from core_models.inference.eager import Eager

ROOT = Path(__file__).parents[1]
LEAFLENS = [sys.executable, "-m", "core_models"]


def skip_unless(present, why):
    """CI has everything, so there a missing thing is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


def leaflens(*arguments):
    """Run the command in this process. Returns 0, or the message with which it exits with 1."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:  # noqa: PT012
        patch.setattr(sys, "argv", ["leaflens", *map(str, arguments)])
        main()
    return stop.value.code or 0


def leaflens_process(*arguments, **environment):
    command = [*LEAFLENS, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=300)


def in_fp32(model):
    """The same model in plain torch, with no rounding."""
    return replace(model, runner=Eager(model.network, model.card.preprocessing, may_round=False))


def encoded(image, form="JPEG", **options):
    image.save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def stamped(image, day=None, position=None):
    """A JPEG as a phone writes it, taken on a day of June 2026 and at whole minutes of latitude and longitude."""
    exif = Image.Exif()
    if day:
        exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = f"2026:06:{day:02} 09:30:00"
    if position:
        south, west = ((*map(float, divmod(minutes, 60)), 0.0) for minutes in position)
        exif.get_ifd(IFD.GPSInfo).update({1: "S", 2: south, 3: "W", 4: west})
    return encoded(image, exif=exif, quality=95)


def as_from_a_phone(photo, number):
    """12 MP and about 5 MB, with a sensor's grain, a date and a position."""
    grain = np.random.default_rng(0).integers(0, 22, (3000, 4000, 1), np.uint8)
    pixels = np.asarray(Image.open(photo).resize((4000, 3000))).clip(0, 233) + grain
    return stamped(Image.fromarray(pixels), 1 + number % 2, (90 + number, 150))


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@contextmanager
def serving(answer):
    """A loopback server that replies with `answer(path)`: status, headers, body. Yields its address and its log."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            status, headers, self.body = answer(self.path)
            self.send_response(status)
            for name, value in {"Content-Length": len(self.body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()
