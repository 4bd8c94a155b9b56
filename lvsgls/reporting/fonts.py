"""Measuring and wrapping text, and finding a font for scripts that the usual one lacks."""

import atexit
import shutil
import tempfile
from contextlib import suppress
from functools import cache, lru_cache

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

from lvsgls.reporting.markup import printable

_USUAL, _TRIMMED = "DejaVu Sans", "DejaVuSans-Trimmed"
_COMMON = "".join(map(chr, range(32, 127))) + "±·→↑…⁻\N{MINUS SIGN}\N{EN DASH}\N{MULTIPLICATION SIGN}"


@cache
def quick_families() -> list[str]:
    """matplotlib's font, led by a copy of only its common characters.

    Each PDF embeds a subset of its fonts. Cutting that from the whole font took half of a report's time.
    """
    from fontTools import subset

    options = subset.Options(layout_features=[], legacy_kern=True, name_IDs=["*"], notdef_outline=True)
    options.drop_tables += ["GPOS", "GSUB", "GDEF", "MATH", "FFTM"]
    cutter, folder = subset.Subsetter(options), tempfile.mkdtemp(prefix="lvsgls-font-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    cutter.populate(text=_COMMON)
    with subset.load_font(str(font_manager.findfont(_USUAL)), options) as font:
        cutter.subset(font)
        for record in font["name"].names:
            if record.nameID in (1, 4, 6, 16):  # its family and its names
                record.string = _TRIMMED
        font.save(path := f"{folder}/trimmed.ttf")
    font_manager.fontManager.addfont(path)
    return [_TRIMMED, _USUAL]


def families(text: str) -> list[str]:
    """The style's fonts, then others that are needed to draw `text`."""
    own = list(mpl.rcParams["font.family"])
    if text.isascii():
        return own
    usual = font_manager.findfont(FontProperties())
    return list(dict.fromkeys([*own, *(name for character in text if (name := _fallback(usual, character)))]))


@cache
def _fallback(usual: str, character: str) -> str | None:
    if not character.isprintable() or font_manager.get_font(usual).get_char_index(ord(character)):
        return None
    for path in _font_files():
        with suppress(OSError, RuntimeError, ValueError, NotImplementedError):  # as for a font of bitmaps
            if (font := FT2Font(path)).get_char_index(ord(character)) and "Last" not in font.family_name:
                font_manager.fontManager.addfont(path)  # its own list may be older than the font
                return font.family_name
    return None


@cache
def _font_files() -> list[str]:
    """matplotlib's own font, then the system's, plain ones first."""
    fancy = ("bold", "italic", "oblique", "light", "thin", "black", "serif", "mono", "mincho", "emoji")
    system = sorted(
        font_manager.findSystemFonts(), key=lambda path: (sum(w in path.lower() for w in fancy), path)
    )
    return [font_manager.findfont(_USUAL), *system]


def width_of(text: str, size: float) -> float:
    """In inches, of its longest line."""
    style = (*mpl.rcParams["font.family"], *mpl.rcParams["font.sans-serif"][:1])
    return max(sum(_advance(character, style) for character in line) for line in text.split("\n")) * size


@lru_cache(maxsize=8192)
def _advance(character: str, style: tuple[str, ...]) -> float:
    """Inches for each point of size, a little generously."""
    font = FontProperties(family=families(character), size=100)
    with_it, without = (
        text_to_path.get_text_width_height_descent(text, font, False)[0] for text in (f"|{character}|", "||")
    )
    return 1.02 * (with_it - without) / 7200


def wrapped(text: str, room: float, size: float, lines: int = 1) -> str:
    """`text` in at most so many lines of `room` inches. If it is too long, its middle is left out."""
    rest, done = printable(text), list[str]()
    while width_of(rest, size) > room and len(rest) > 1:
        if len(done) == lines - 1:
            head, tail = (
                _fitting(rest, room / 2 - size / 144, size),
                _fitting(rest[::-1], room / 2 - size / 144, size),
            )
            return "\n".join([*done, f"{rest[:head].rstrip()}…{rest[-tail:].lstrip()}"])
        end = _fitting(rest, room, size)
        pause = max(rest.rfind(mark, 1, end + 1) for mark in (": ", ", ", " ("))
        if pause > 0 and width_of(rest[pause + 1 :], size) <= room:  # the rest fits on one more line
            end = pause + (rest[pause] != " ")
        elif (space := rest.rfind(" ", 1, end + 1)) > 0:
            end = space
        done.append(rest[:end])
        rest = rest[end:].lstrip(" ")
    return "\n".join([*done, rest])


def balanced(text: str, room: float, size: float, lines: int) -> float:
    """The least room in which `text` wraps no worse than in `room`, so that its lines are about equally long."""
    best = wrapped(text, room, size, lines)
    if ",\n" in best or ":\n" in best:  # it breaks where its sense does
        return room
    while "\n" in best and (tighter := wrapped(text, 0.93 * room, size, lines)).split() == best.split():
        if tighter.count("\n") > best.count("\n"):
            break
        room *= 0.93
    return room


def _fitting(text: str, room: float, size: float) -> int:
    """How many of its first characters fit; at least one."""
    for count, character in enumerate(text):
        if (room := room - width_of(character, size)) < 0:
            return max(count, 1)
    return len(text)


def literal(text: str) -> str:
    """Text as matplotlib must get it to draw it unchanged."""
    return text.replace("$", r"\$")
