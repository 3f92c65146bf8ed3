"""The one way that photos are decoded, for training and for diagnosis alike."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from core_models.errors import PhotoError

pillow_heif.register_heif_opener()

EXTENSIONS = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".heic", ".heif", ".tif", ".tiff", ".bmp")
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP")
MAX_MEGAPIXELS = 250  # above the largest phone sensors, at 200
Image.MAX_IMAGE_PIXELS = None  # read_photo applies the limit above, with its own message

type Source = str | os.PathLike[str] | bytes | Image.Image


@dataclass(frozen=True)
class Photo:
    """Upright sRGB pixels, perhaps fewer than the file has."""

    image: Image.Image
    full_size: tuple[int, int]  # width and height of the upright file

    def square(self, side: int) -> np.ndarray:
        """The whole photo squeezed to (side, side, 3), as a network sees it."""
        return np.asarray(self.image.resize((side, side), Image.Resampling.BILINEAR))


def read_photo(source: Source, side: int) -> Photo:
    """Decode a photo. A JPEG is reduced as far as leaves both sides at `side` or more."""
    try:
        if isinstance(source, Image.Image):
            return _upright(source, source.size)
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=FORMATS) as image:
            width, height = image.size
            if width * height > MAX_MEGAPIXELS * 1e6:
                raise PhotoError(f"{width} × {height} pixels is over the limit of {MAX_MEGAPIXELS} megapixels")
            image.draft(None, (side, side))
            return _upright(image, (width, height))
    except UnidentifiedImageError:
        empty = source == b"" or (isinstance(source, str | os.PathLike) and not os.path.getsize(source))
        raise PhotoError("the file is empty" if empty else f"not a photo ({', '.join(FORMATS)} are read)") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        cause = getattr(error, "strerror", None) or f"the photo is damaged or cut off ({str(error).strip()})"
        raise PhotoError(cause) from None


def as_jpeg(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def name_of(source: Source) -> str:
    """A path as text that can be printed and stored, or "" for a photo in memory."""
    return os.fsencode(source).decode(errors="replace") if isinstance(source, str | os.PathLike) else ""


def _upright(image: Image.Image, stored_size: tuple[int, int]) -> Photo:
    image.load()  # turns a TIFF or HEIF upright, and drops its orientation
    sideways = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    return Photo(_to_srgb(ImageOps.exif_transpose(image)), stored_size[::-1] if sideways else stored_size)


def _to_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode not in ("RGB", "CMYK"):
        image = image.convert("RGB")
    if profile:
        with suppress(ImageCms.PyCMSError):  # a broken or grey profile: viewers take such pixels as sRGB too
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    if image.mode != "RGB":
        image = image.convert("RGB")
    image.info.clear()  # so that no picture made from this one carries its GPS position
    return image


def find_photos(paths: Iterable[Path]) -> Iterator[Path]:
    """Each file as given, and the photos under each folder in sorted order."""
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        for entry in sorted(path.iterdir()):
            if is_clutter(entry):
                continue
            if entry.is_dir():
                if not (entry.is_symlink() and path.resolve().is_relative_to(entry.resolve())):  # no loops
                    yield from find_photos([entry])
            elif entry.suffix.lower() in EXTENSIONS:
                yield entry


def is_clutter(path: Path) -> bool:
    """Whether an operating system or a tool, not the user, put this in the folder."""
    return path.name.startswith(".") or path.name == "__MACOSX"
