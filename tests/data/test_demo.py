import numpy as np

from lvsgls.classifiers.lda import LDA
from lvsgls.data.dataset import DatasetSettings, load_dataset
from lvsgls.data.demo import demo_images
from lvsgls.data.splits import splits
from lvsgls.descriptors.hog import hog
from lvsgls.encoders.regions import GLC, GLS, Mean


def test_the_demo_is_labelled_as_synthetic_and_splits_in_half():
    settings = DatasetSettings()
    dataset = load_dataset(settings)
    assert dataset.summary["synthetic"] and "synthetic" in dataset.summary["notes"][0]
    assert (len(dataset.classes), dataset.summary["duplicates"]) == (8, 0)
    assert list(map(len, splits(dataset, settings, 0, 0)[0][:2])) == [160, 160]


def test_the_images_are_fixed_and_more_leave_the_first_alone():
    few, more = demo_images(2), demo_images(3)
    assert all(np.array_equal(few[name], more[name][:2]) for name in more)


def test_brightness_and_contrast_tell_little_of_the_class():
    images = np.array(list(demo_images(20).values())).mean(axis=-1)
    for statistic in (images.mean(axis=(2, 3)), images.std(axis=(2, 3))):
        assert statistic.mean(axis=1).var() < 0.15 * statistic.var()


def test_spatial_information_ranks_the_methods_and_none_is_perfect():
    settings = DatasetSettings()
    dataset = load_dataset(settings)
    train, test = splits(dataset, settings, 0, 0)[0][:2]
    descriptors = [hog(source.load()) for source in dataset.sources]
    scores = []
    for encoder in (Mean(), GLC(), GLS()):
        features = encoder.fit([descriptors[i] for i in train], dataset.labels[train]).transform(descriptors)
        scores.append(
            LDA().fit(features[train], dataset.labels[train]).score(features[test], dataset.labels[test])
        )
    assert 0.25 < scores[0] < scores[1] < scores[2] < 1
