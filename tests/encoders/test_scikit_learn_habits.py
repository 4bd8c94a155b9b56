import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lvsgls

ARRAYS = list(np.random.default_rng(0).random((4, 6, 6, 4)))


@pytest.mark.parametrize(
    "encoder",
    [
        lvsgls.LSC(words=6),
        lvsgls.Fisher(words=3, layers=2),
        lvsgls.VLAD(words=3, descriptor_pca=2, positions=0),
    ],
    ids=lambda encoder: encoder.name,
)
def test_encoders_give_data_frames_with_a_name_for_each_element(encoder):
    with pytest.raises(NotFittedError):
        encoder.get_feature_names_out()
    plain = encoder.fit_transform(ARRAYS)
    pipeline = make_pipeline(encoder, StandardScaler(with_mean=False, with_std=False))
    frame = pipeline.set_output(transform="pandas").fit_transform(ARRAYS)
    np.testing.assert_array_equal(frame, plain)
    assert frame.columns.is_unique and list(frame) == list(pipeline.get_feature_names_out())


def test_the_names_follow_the_elements():
    settings = {"descriptor_pca": None, "pyramid": [[2, 1]], "power": 1.0, "normalization": "none"}
    encoder = lvsgls.Fisher(words=1, **settings).set_output(transform="pandas").fit(ARRAYS)
    probe = ARRAYS[0].copy()
    probe[3:, :, 2] += 50
    vector = encoder.transform([probe]).iloc[0]
    assert list(vector.nlargest(2).index) == ["region1_variance_word0_dim2", "region1_mean_word0_dim2"]
    assert vector["region0_mean_word0_y"] < -0.5 < vector["region0_mean_word0_x"]


@pytest.mark.parametrize(
    ("cls", "centres"), [(lvsgls.KMeans, "cluster_centers_"), (lvsgls.GaussianMixture, "means_")]
)
def test_vocabularies_take_every_kind_of_random_state(cls, centres):
    def fitted(random_state):
        return getattr(cls(20, random_state=random_state).fit(np.reshape(ARRAYS, (-1, 4))), centres)

    assert not np.array_equal(fitted(None), fitted(None))
    for make in (int, np.random.RandomState, np.random.default_rng):
        np.testing.assert_array_equal(fitted(make(1)), fitted(make(1)))
        assert not np.array_equal(fitted(make(1)), fitted(make(2)))
