"""What the HTML pages share: their templates, and pictures that lie inside them."""

import base64
import io
from importlib.resources import files

from PIL import Image

from lvsgls.core.arrays import Array


def resource(name: str) -> str:
    return files("lvsgls.reporting").joinpath(name).read_text("utf-8")


def filled(template: str, **values: object) -> str:
    """The page that a template's file gives, with every value escaped."""
    import jinja2

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(resource(template)).render(**values)


def jpeg_text(picture: Array | None) -> str:
    """An (H, W, 3) uint8 picture as a JPEG in base 64; empty if there is none."""
    if picture is None:
        return ""
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG", quality=88)
    return base64.b64encode(file.getvalue()).decode()
