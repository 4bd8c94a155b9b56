"""Checking that a figure's words are large enough, inside it and apart."""

import itertools

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text


def drawn_texts(figure):
    """Each text that drawing the figure shows, with its box."""
    found, draw = {}, Text.draw

    def spy(text, renderer):
        if text.get_visible() and text.get_text().strip():
            found[text] = text.get_window_extent(renderer)
        draw(text, renderer)

    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # which settles a layout engine
    Text.draw = spy
    try:
        canvas.draw()
    finally:
        Text.draw = draw
    return found


def assert_legible(figure):
    texts = drawn_texts(figure)
    assert min(text.get_fontsize() for text in texts) >= 7
    for text, box in texts.items():
        assert figure.bbox.padded(1).count_contains(box.get_points()) == 2, f"{text} is clipped"
    slack = -0.012 * figure.dpi  # a line's box is higher than its letters
    level = [(text, box.padded(slack)) for text, box in texts.items() if text.get_rotation() % 90 == 0]
    for (one, own), (other, theirs) in itertools.combinations(level, 2):
        assert not own.overlaps(theirs), f"{one} overlaps {other}"
    legends = [*figure.legends, *filter(None, (ax.get_legend() for ax in figure.axes))]
    for legend, ax in itertools.product(legends, figure.axes):
        assert not legend.get_window_extent().overlaps(ax.bbox), "the legend covers data"
