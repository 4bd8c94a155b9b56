import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from lvsgls.core.digests import digest
from lvsgls.core.errors import LvsglsError, Unreadable
from lvsgls.data.images import read_image
from lvsgls.data.sources import Mirrored, Source, as_sources, check_readable, find_images

STACK = np.random.default_rng(0).integers(256, size=(3, 10, 20), dtype=np.uint8)


def test_paths_arrays_and_sources_mix(pets):
    path = pets / "cat/0.png"
    ready = Source(path, "ready")
    sources = as_sources([path, str(path), STACK[0], STACK[1, :4], ready])
    assert [source.name for source in sources] == [str(path), str(path), "item 2", "item 3", "ready"]
    assert sources[0].digest == digest(path.read_bytes())
    assert_array_equal(pickle.loads(pickle.dumps(sources[1])).load(4, True), read_image(path, 4, True))
    assert sources[2].load(10, color=True).shape == (5, 10, 3)
    assert sources[4] is ready


def test_containers(pets):
    paths = [str(pets / "cat/0.png"), str(pets / "dog/0.png")]
    for items in (
        np.array(paths),
        pd.Series(paths, index=[7, 3]),
        pd.DataFrame({"path": paths}),
        iter(paths),
    ):
        assert [source.name for source in as_sources(items)] == paths
    assert [source.load().shape for source in as_sources(STACK)] == [(10, 20)] * 3


@pytest.mark.parametrize("bad", [None, "a.jpg", STACK[0], [None], [np.nan], [STACK[None]], [[[1], [2, 3]]]])
def test_what_is_no_sequence_of_inputs_is_refused(bad):
    with pytest.raises(LvsglsError, match=r"sequence|item 0"):
        as_sources(bad)


@pytest.mark.parametrize("bands", [1, 3, 4])
def test_one_bare_colour_image_is_not_a_stack_of_rows(bands):
    with pytest.raises(LvsglsError, match=r"is one image.*\[image\]"):
        as_sources(np.zeros((10, 20, bands)))
    assert len(as_sources(np.zeros((2, 10, 20, bands)))) == 2


def test_a_vector_may_be_descriptors_but_is_no_image():
    (source,) = as_sources([np.zeros(4)])
    with pytest.raises(Unreadable, match=r"item 0.*\(4,\)"):
        source.load()


def test_a_mirrored_source():
    source = Source(STACK[0] * np.uint16(16))
    source.saved = Source(STACK)
    mirrored = pickle.loads(pickle.dumps(Mirrored(source)))
    assert_array_equal(mirrored.load(intensity={"integer": [0, 4080]}), Source(STACK[0, :, ::-1]).load())
    assert mirrored.digest != source.digest
    with pytest.raises(LvsglsError, match="mirror=false"):
        mirrored.saved.load_array()


def test_an_arrays_digest_follows_its_values_shape_and_type():
    image = STACK[0]
    assert Source(image).digest == Source(np.asfortranarray(image)).digest
    others = [image, STACK[1], image.reshape(20, 10), image.view(np.int8)]
    assert len({Source(other).digest for other in others}) == 4


def test_large_files_have_the_same_digest(pets, monkeypatch):
    monkeypatch.setattr("lvsgls.data.file_hashes._HASHED_WHOLE", 10)
    assert Source(pets / "cat/0.png").digest == digest((pets / "cat/0.png").read_bytes())


def test_a_file_edited_after_hashing_is_not_read_under_the_old_digest(pets):
    path = pets / "cat/0.png"
    source = Source(path)
    assert source.digest
    os.utime(path, (1, 1))
    assert source.load().shape == (8, 8)
    path.write_bytes((pets / "dog/0.png").read_bytes())
    with pytest.raises(LvsglsError, match="changed while"):
        source.load()


def test_descriptor_arrays_load_and_pickles_do_not(tmp_path):
    np.save(tmp_path / "good.npy", np.asfortranarray(STACK))
    np.save(tmp_path / "flat.npy", STACK[0])
    np.save(tmp_path / "pickled.npy", np.array([{}]))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "good.npy").read_bytes()[:200])
    assert_array_equal(Source(tmp_path / "good.npy").load_array(), STACK)
    assert Source(STACK).load_array().dtype == np.float32
    with pytest.raises(LvsglsError, match=r"(?s)3 inputs.*cut\.npy.*flat\.npy.*pickled\.npy"):
        check_readable(find_images([tmp_path], arrays=True), arrays=True)


def test_all_unreadable_inputs_are_named_at_once(pets):
    check_readable(find_images([pets]))
    (pets / "cat/3.png").write_bytes((pets / "cat/3.png").read_bytes()[:60])
    (pets / "dog/4.png").write_text("<html>")
    (pets / "dog/link.png").symlink_to("nowhere")
    with pytest.raises(Unreadable, match=r"(?s)4 inputs.*cat/3.*dog/4.*dog/link.*item 0.*NaN"):
        check_readable(find_images([pets]) + as_sources([np.full((4, 4), np.nan)]))


def test_finding_images(pets, monkeypatch):
    monkeypatch.chdir(pets)
    monkeypatch.setenv("HOME", str(pets))
    (pets / "cat/phone.HEIC").touch()
    (pets / "cat/loop").symlink_to(pets / "cat")
    with pytest.warns(UserWarning, match="phone.HEIC"):
        found = find_images(["~/dog/1.png", "cat", "cat/2.png"])
    assert [source.name for source in found] == [*(f"cat/{i}.png" for i in range(10)), "~/dog/1.png"]
    check_readable(found)
    with pytest.raises(LvsglsError, match="No such file or folder: cow, pig"):
        find_images(["cow", "cat", "pig"])
    with pytest.raises(LvsglsError, match=r"no \.npy arrays"):
        find_images(["dog"], arrays=True)


def test_the_data_layer_imports_nothing_heavy():
    script = "import sys, lvsgls.data.splits; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"sklearn", "pandas", "numba", "scipy", "cv2", "pooch", "tifffile", "imagecodecs"} & set(
        loaded.split()
    )
