"""The descriptors that go beyond the two papers, each against its equations."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.ndimage import gaussian_filter
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.preprocessing import scale

import lvsgls
from tests.pictures import texture


@pytest.mark.parametrize(("size", "centre"), [(2, 3), (3, 4), (4, 10)])
def test_angles_are_those_at_the_centre(size, centre):
    array = np.random.default_rng(0).random((size + 1, size + 2, 7))
    found, distances = lvsgls.lvs_angles(array, size, weight=2), lvsgls.lvs(array, size)
    edges = np.delete(array[1:, 2:].reshape(-1, 7) - array[1:, 2:].reshape(-1, 7)[centre], centre, axis=0)
    cosines = [a @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in combinations(edges, 2)]
    np.testing.assert_allclose(found[1, 2], [*distances[1, 2], *(2 * np.array(cosines))], atol=1e-5)


def test_equal_descriptors_have_no_angles():
    assert not lvsgls.lvs_angles(np.ones((3, 3, 4))).any()


def test_each_scale_is_dense_sift_about_the_same_centre():
    image = texture(70, 90)
    small, large = np.split(
        lvsgls.multiscale_sift(image, 3, [8, 16], blur=0.25, contrast_floor=0.4), 2, axis=2
    )
    np.testing.assert_allclose(small, lvsgls.dense_sift(image, 3, 8, 0.5, 0.2, root=True), atol=1e-6)
    np.testing.assert_allclose(
        large[1:-1, 1:-1], lvsgls.dense_sift(image, 3, 16, 1.0, 0.4, root=True), atol=1e-6
    )


@given(st.integers(1, 7), st.integers(1, 4), st.integers(0, 9), st.integers(0, 9))
def test_color_statistics_are_each_cells_means_and_deviations(step, cell, taller, wider):
    image = np.random.default_rng(0).random((4 * cell + taller, 4 * cell + wider, 3), np.float32)
    found = lvsgls.color_statistics(image, step, cell)
    assert found.shape == (taller // step + 1, wider // step + 1, 96)
    for i, j in np.ndindex(found.shape[:2]):
        cells = image[i * step :, j * step :][: 4 * cell, : 4 * cell].reshape(4, cell, 4, cell, 3)
        expected = np.concatenate([cells.mean(axis=(1, 3)), cells.std(axis=(1, 3))], axis=2)
        np.testing.assert_allclose(found[i, j], expected.ravel(), atol=1e-5)


def test_region_features_of_a_pair_hold_the_cross_correlation():
    generator = np.random.default_rng(0)
    first, second = generator.random((6, 8, 2)), generator.random((3, 4, 3))
    features = lvsgls.region_features(lvsgls.paired(first, second), grid=1, displacements=[[0, 1]])
    spread = second.repeat(2, axis=0).repeat(2, axis=1)
    expected = np.einsum("yxi,yxj->ij", first[:, :-1], spread[:, 1:]) / (6 * 7)
    np.testing.assert_allclose(features[0, -25:].reshape(5, 5)[:2, 2:], expected, rtol=1e-5)


def test_flip_invariant_sift_is_that_of_whichever_side_faces_right():
    image = np.random.default_rng(0).random((37, 41), np.float32)  # its grid is symmetric
    plain, mirrored = (lvsgls.multiscale_sift(side, 4, [16]) for side in (image, image[:, ::-1]))
    rightwards = plain.reshape(7, 8, 16, 8).sum(axis=2) @ np.cos(np.arange(8) * np.pi / 4)
    assert 0 < (rightwards < 0).mean() < 1
    expected = np.where(rightwards[..., None] < 0, mirrored[:, ::-1], plain)
    np.testing.assert_allclose(
        lvsgls.multiscale_sift(image, 4, [16], flip_invariant=True), expected, atol=2e-3
    )


@given(
    st.integers(1, 5),
    st.integers(2, 5),
    st.lists(st.integers(1, 4), min_size=1, max_size=3),
    st.tuples(st.integers(0, 9), st.integers(0, 9)),
    st.booleans(),
    st.booleans(),
)
def test_pixel_patches_follow_their_equation(step, side, spacings, extra, color, flip_invariant):
    span = (side - 1) * min(spacings)
    image = np.random.default_rng(0).random((span + 1 + extra[0], span + 1 + extra[1], 1 + 2 * color))
    found = lvsgls.pixel_patches(image, step, side, spacings, 0.1, color, flip_invariant)
    assert found.shape[:2] == (extra[0] // step + 1, extra[1] // step + 1)
    for spacing, layer in zip(spacings, np.split(found, len(spacings), axis=2), strict=True):
        smoothed = gaussian_filter(image, 0.45 * np.sqrt(spacing**2 - 1), mode="nearest", axes=(0, 1))
        padded = np.pad(smoothed, [(20, 20), (20, 20), (0, 0)], "edge")
        for place in np.ndindex(found.shape[:2]):
            top, left = 20 + np.floor(step * np.array(place) + span / 2 - spacing * (side - 1) / 2).astype(
                int
            )
            patch = padded[top::spacing, left::spacing][:side, :side].transpose(2, 0, 1)
            if flip_invariant and np.polyfit(np.arange(side), patch.mean(axis=(0, 1)), 1)[0] < 0:
                patch = patch[..., ::-1]
            expected = (patch - patch.mean()) / np.sqrt(patch.size * (patch.var() + 0.1**2))
            np.testing.assert_allclose(layer[place], expected.ravel(), atol=1e-4)


def test_pixel_patches_are_scikit_learns_patches_standardised():
    image = np.random.default_rng(0).random((12, 15))
    expected = scale(extract_patches_2d(image, (4, 4)).reshape(-1, 16), axis=1) / 4
    found = lvsgls.pixel_patches(image, step=1, side=4, spacings=[1], noise=1e-4)
    np.testing.assert_allclose(found.reshape(-1, 16), expected, atol=1e-5)


def test_flat_pixel_patches_are_zero():
    assert not lvsgls.pixel_patches(np.full((20, 30, 3), 0.7), color=True).any()
