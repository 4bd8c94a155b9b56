"""A slow transcription of local binary patterns, on strings of bits."""

from math import cos, floor, pi, sin

import numpy as np


def bits(image, y, x, points, radius):
    def pixel(row, col):
        return float(image[row, col]) if 0 <= row < image.shape[0] and 0 <= col < image.shape[1] else 0.0

    text = ""
    for point in range(points):
        angle = 2 * pi * point / points
        row, col = y + round(-radius * sin(angle), 5), x + round(radius * cos(angle), 5)
        corners = [(floor(row) + i, floor(col) + j) for i in (0, 1) for j in (0, 1)]
        value = sum((1 - abs(row - i)) * (1 - abs(col - j)) * pixel(i, j) for i, j in corners)
        text += "01"[value >= pixel(y, x)]
    return text


def code(text, method):
    points, ones = len(text), text.count("1")
    turns = [text[turn:] + text[:turn] for turn in range(points)]
    if method in ("default", "ror"):
        return min(int(turn[::-1], 2) for turn in (turns if method == "ror" else [text]))
    run = "1" * ones + "0" * (points - ones)
    if method == "uniform":
        return ones if run in turns else points + 1
    if run not in turns:
        return points * (points - 1) + 2
    return ones and 1 + (ones - 1) * points + -turns.index(run) % points


def codes(image, points, radius, method):
    height, width = image.shape
    return np.array(
        [[code(bits(image, y, x, points, radius), method) for x in range(width)] for y in range(height)]
    )


def histograms(code_image, points, method, rows, cols):
    possible = sorted({code(format(pattern, f"0{points}b"), method) for pattern in range(2**points)})
    counts = np.zeros((rows, cols, len(possible)))
    for (y, x), value in np.ndenumerate(code_image):
        counts[y * rows // code_image.shape[0], x * cols // code_image.shape[1], possible.index(value)] += 1
    return counts / counts.sum(axis=2, keepdims=True)
