import gc
import pickle
import shutil
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

import lvsgls
from lvsgls import LvsglsError, Network
from lvsgls.config.configs import opened
from lvsgls.config.plan import make_plan
from lvsgls.core.meter import metered
from lvsgls.pipeline.network_maps import _packed, _unpacked
from lvsgls.storage.scratch import Scratch
from lvsgls.sweeps.runner import Runner
from lvsgls.sweeps.sharing import SharedPasses
from tests.networks import RESNET, torch, transformers, write_network
from tests.pictures import striped_images, write_folder

Model = pytest.importorskip("lvsgls.descriptors.network_forward").Model
IMAGES, LABELS = striped_images()
MOMENTS = lvsgls.GLC(grid=1, descriptor_pca=4, weighting="none", pca=None)
MEAN = lvsgls.Mean(grid=1, pca=None)


@pytest.fixture(autouse=True)
def no_earlier_maps(monkeypatch):
    """An earlier test's job may still hold its temporary maps, until the collector comes by."""
    monkeypatch.setattr(Scratch, "_shared", None)


@pytest.fixture
def network(tmp_path):
    return write_network(tmp_path / "my network")


@pytest.fixture
def batches(monkeypatch):
    """The number of images in each forward pass."""
    sizes, forward = [], transformers.ViTPreTrainedModel.__call__

    def counted(self, **inputs):
        sizes.append(len(inputs["pixel_values"]))
        return forward(self, **inputs)

    monkeypatch.setattr(transformers.ViTModel, "__call__", counted)
    return sizes


@pytest.fixture
def run(tmp_path, network):
    pictures = write_folder(tmp_path / "pictures")

    def run(line, **settings):
        usual = {"dataset.root": pictures, "descriptor.model": network, "output": tmp_path / "out"}
        return lvsgls.sweep("dataset=folder", "report=false", *line.split(), **usual | settings)

    return run


@pytest.mark.parametrize("cache", ["true", "false"])
def test_a_sweep_passes_each_image_once_in_batches(run, batches, cache):
    results = run(f"descriptor=network descriptor.layer=pooled,1,2 dataset.folds=3 trials=2 cache={cache}")
    assert len(results) == 18 and set(results.status) == {"ok"}
    assert sum(batches) == len(IMAGES) and max(batches) > 1


@pytest.mark.parametrize("encoder", ["mean", "glc", "gls", "fisher", "vlad"])
def test_long_descriptors_get_settings_that_suit_each_encoder(encoder):
    with opened() as configs:
        (job,) = make_plan(["descriptor=network", f"encoder={encoder}"], configs).jobs
    assert np.prod(job.channels[0][1].build().encoding_shape(2048)) < 20_000


def test_the_preset_runs_its_channels_from_one_pass(tmp_path, monkeypatch):
    sizes, run = [], Model.run
    monkeypatch.setattr(Model, "run", lambda self, inputs: sizes.append(len(inputs)) or run(self, inputs))
    root = write_folder(tmp_path / "pictures", each=4)
    line = "experiment=pretrained dataset=folder descriptor.input_size=56 report=false"
    results = lvsgls.sweep(*line.split(), dataset__root=root, output=tmp_path / "out")
    assert results.accuracy[0] == 100 and sum(size for size in sizes if size > 1) == 11


def test_mirrors_and_selections_add_only_their_own_images(run, batches):
    run("descriptor=network descriptor.layer=1,2 select=descriptor.layer mirror=true dataset.train=5")
    assert sum(batches) == len(IMAGES) + 15


def test_later_runs_on_cached_maps_leave_the_network_alone(run, batches):
    run("descriptor=network descriptor.layer=pooled")
    batches.clear()
    run("descriptor=network trials=3 seed=4")
    run("descriptor=lvs descriptor.base=network encoder.words=8")
    results = run("descriptor=network descriptor.layer=pooled descriptor.device=cpu:0")
    assert not batches
    assert len(results) == 5 and not {"descriptor.device", "dataset.max_side"} & set(results)


def test_the_time_saved_counts_a_shared_pass_once(network, monkeypatch):
    monkeypatch.setattr("lvsgls.pipeline.network_maps.perf_counter", count(step=1000).__next__)
    channels = [(Network(network, layer), MEAN) for layer in (1, 2, "pooled")]
    model = lvsgls.ImageEncoder(channels=channels, cache=True, n_jobs=1).fit(IMAGES[:1])
    model.transform(IMAGES[1:])  # one batch, of 1,000 seconds by that clock
    for images in (IMAGES[1:], IMAGES[:0:-1]):  # the reduced rows are cached, and then only the encodings
        with metered() as meter:
            model.transform(images)
        assert meter.saved["extract"] == pytest.approx(1000, rel=0.2)


def test_a_cache_too_small_for_the_maps_costs_no_second_pass(run, batches, monkeypatch):
    monkeypatch.setenv("LVSGLS_CACHE_GB", "0.00001")
    run("descriptor=network trials=3")
    assert sum(batches) <= len(IMAGES) + 1  # the image that measured the shapes found room, and was dropped


def test_a_worker_borrows_the_maps_when_the_cache_is_off(tmp_path, network, batches):
    line = f"dataset.per_class=3 dataset.train=2 descriptor=network descriptor.model='{network}'"
    with opened() as configs:
        (job,) = make_plan(line.split(" ", 3), configs).jobs
    runner = Runner(tmp_path / "out", cache=False)
    runner.budget(job)
    SharedPasses(runner, [job]).prepare(job)
    batches.clear()
    runner.run(copy := pickle.loads(pickle.dumps(job)))
    assert not runner.missing(copy) and not batches


def test_one_fit_shares_a_pass_among_channels_and_leaves_no_files(network, batches, tmp_path, monkeypatch):
    gc.collect()
    (scratch := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    channels = [
        (Network(network, 1), MOMENTS),
        (lvsgls.LVS(Network(network, 2)), MEAN),
        (lvsgls.Paired(Network(network, 3), lvsgls.HOG()), MEAN),
        (Network(network, "pooled"), MEAN),
        ("hog", MEAN),
    ]
    lvsgls.ImageClassifier(channels=channels, classifier="lda").fit(IMAGES, LABELS)
    assert sum(batches) == len(IMAGES)
    gc.collect()
    assert not list(scratch.glob("lvsgls-*"))


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_features_are_the_same_whatever_the_threads_and_the_cache(precision):
    descriptor, before = Network(RESNET, 2, 32, precision=precision), torch.get_num_threads()

    def features(**settings):
        return lvsgls.ImageEncoder(descriptor, MEAN, **settings).fit_transform(IMAGES)

    expected = features(n_jobs=1)
    for settings in ({"n_jobs": 3}, {"cache": True}, {"cache": True}):
        np.testing.assert_array_equal(features(**settings), expected)
    np.testing.assert_allclose(
        expected[5], descriptor(IMAGES[5]).mean(axis=(0, 1)), atol=0.02 * expected.max()
    )
    assert torch.get_num_threads() == before


def test_other_weights_supersede_trials_and_miss_the_cache(run, network, batches):
    first = run("descriptor=network")
    write_network(network, seed=1)
    second = run("descriptor=network")
    assert len(second) == 1 and second.revision[0] != first.revision[0]
    assert sum(batches) == 2 * len(IMAGES)


def test_a_saved_model_knows_its_weights(network, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = lvsgls.ImageClassifier(Network(network.name, device="cpu:0"), MOMENTS, "lda").fit(IMAGES, LABELS)
    model.save(path := tmp_path / "model.npz")
    expected = model.class_scores(IMAGES)
    monkeypatch.chdir(network)
    loaded = lvsgls.load_model(path)
    np.testing.assert_array_equal(loaded.class_scores(IMAGES), expected)
    assert loaded.descriptor.device == "cpu"
    write_network(network, seed=1)
    with pytest.raises(LvsglsError, match="not those that this model was trained with"):
        lvsgls.load_model(path).predict(IMAGES)
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(network)
    with pytest.raises(LvsglsError, match="Put that folder back"):
        lvsgls.load_model(path).predict(IMAGES)


def test_every_unreadable_image_is_named(network, tmp_path):
    paths = sorted(write_folder(tmp_path / "pictures").rglob("*.png"))
    model = lvsgls.ImageClassifier(Network(network), MEAN, "lda").fit(paths, LABELS)
    for path in (paths[3], paths[20]):
        path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(LvsglsError, match="2 inputs") as caught:
        model.predict(paths)
    assert str(paths[3]) in str(caught.value) and str(paths[20]) in str(caught.value)


def test_the_memory_estimate_counts_the_network():
    def memory(*overrides):
        with opened() as configs:
            (job,) = make_plan(["dataset.per_class=3", "dataset.train=2", *overrides], configs).jobs
        return Runner(Path("unused")).budget(job).memory

    without = memory("descriptor=hog", "encoder=mean")
    ours = memory("descriptor=network", f"descriptor.model={RESNET}", "descriptor.layer=pooled")
    assert ours > without + Network(RESNET).weights().size


@given(st.tuples(*[st.integers(1, 5)] * 3), st.booleans())
def test_packing_loses_nothing_and_halves_bfloat16(shape, is_rounded):
    array = torch.from_numpy(np.random.default_rng(shape).normal(size=shape).astype(np.float32))
    array = (array.bfloat16().float() if is_rounded else array).numpy()
    np.testing.assert_array_equal(_unpacked(_packed(array)), array)
    assert _packed(array).nbytes == array.nbytes // (2 if is_rounded and shape[2] % 2 == 0 else 1)
