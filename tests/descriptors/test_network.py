import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from PIL import Image

import lvsgls
from lvsgls import LvsglsError, Network
from tests.networks import DINO, RESNET, TINY, AutoImageProcessor, plainly, torch, transformers, write_network
from tests.pictures import texture

PIXELS = np.uint8(255 * np.dstack([texture(350, 500, seed) for seed in range(3)]))
PICTURE = Image.fromarray(PIXELS)


def exact(model, layer="last", **settings):
    return Network(model, layer, precision="float32", **settings)


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, np.asarray(theirs), atol=2e-4 * float(abs(theirs).max()))


def test_a_transformers_layers_are_its_patches_row_by_row():
    output = plainly(DINO, PICTURE)
    assert_close(exact(DINO)(PIXELS), output.last_hidden_state[0, 1:].reshape(16, 16, 384))
    assert_close(exact(DINO, "pooled")(PIXELS), output.pooler_output[None])
    for layer in (0, 8, -1):
        assert_close(exact(DINO, layer)(PIXELS), output.hidden_states[layer][0, 1:].reshape(16, 16, 384))


def test_a_convolutional_networks_layers_have_their_channels_last():
    output = plainly(RESNET, PICTURE)
    assert_close(exact(RESNET, "pooled")(PIXELS), output.pooler_output.reshape(1, 1, 512))
    for layer in range(5):
        assert_close(exact(RESNET, layer)(PIXELS), output.hidden_states[layer][0].permute(1, 2, 0))


def test_another_input_size_keeps_the_crops_share():
    output = plainly(DINO, PICTURE, size={"shortest_edge": 128}, crop_size={"height": 112, "width": 112})
    assert_close(exact(DINO, input_size=112)(PIXELS), output.last_hidden_state[0, 1:].reshape(8, 8, 384))


def test_without_the_crop_the_whole_image_is_squeezed():
    output = plainly(DINO, PICTURE, size={"height": 84, "width": 84}, do_center_crop=False)
    ours = exact(DINO, input_size=84, crop=False)(PIXELS)
    assert_close(ours, output.last_hidden_state[0, 1:].reshape(6, 6, 384))


@pytest.mark.parametrize("model", [DINO, RESNET])
def test_bfloat16_points_the_same_way(model):
    rough, fine = (Network(model, "last", 56, precision=each)(PIXELS) for each in ("bfloat16", "float32"))
    assert not np.array_equal(rough, fine)
    assert np.vdot(rough, fine) > 0.995 * np.linalg.norm(rough) * np.linalg.norm(fine)


@pytest.mark.parametrize("size", [(500, 350), (20, 14), (3000, 2100), (4000, 300)])
def test_the_pipelines_size_limits_pass_it_by(tmp_path, size):
    picture = PICTURE.resize(size)
    picture.save(path := tmp_path / "picture.bmp")
    encoder = lvsgls.ImageEncoder(exact(RESNET, "pooled"), lvsgls.Mean(grid=1, pca=None))
    ours, theirs = encoder.fit_transform([path])[0], plainly(RESNET, picture).pooler_output.numpy().ravel()
    assert np.linalg.norm(ours - theirs) < (1e-4 if max(size) <= 500 else 0.05) * np.linalg.norm(theirs)


def test_a_classifiers_missing_pooler_is_not_filled_with_random_weights(tmp_path):
    write_network(tmp_path, transformers.ViTForImageClassification(transformers.ViTConfig(**TINY)))
    assert_close(exact(tmp_path, "pooled")(PIXELS), plainly(tmp_path, PICTURE).last_hidden_state[:, :1])
    assert exact(tmp_path, input_size=48)(PIXELS).shape == (6, 6, 16)


def test_registers_are_no_patches(tmp_path):
    config = transformers.Dinov2WithRegistersConfig(**TINY, num_register_tokens=9)  # 26 tokens, over 5 x 5
    write_network(tmp_path, transformers.Dinov2WithRegistersModel(config))
    assert_close(
        exact(tmp_path)(PIXELS), plainly(tmp_path, PICTURE).last_hidden_state[0, 10:].reshape(4, 4, 16)
    )


def test_a_model_of_text_and_images_gives_its_image_vector(tmp_path):
    text = {key: TINY[key] for key in list(TINY)[:4]} | {"vocab_size": 8}
    model = transformers.CLIPModel(
        transformers.CLIPConfig(text_config=text, vision_config=TINY, projection_dim=6)
    )
    write_network(tmp_path, model.eval())
    inputs = AutoImageProcessor.from_pretrained(tmp_path)(PICTURE, return_tensors="pt")
    with torch.no_grad():
        assert_close(
            exact(tmp_path, "pooled")(PIXELS), model.get_image_features(**inputs).pooler_output[None]
        )
    assert Network(tmp_path, 2, precision="bfloat16")(PIXELS).shape == (4, 4, 16)


def test_a_transformer_whose_grid_shrinks(tmp_path):
    config = transformers.SwinConfig(
        image_size=32, embed_dim=8, depths=[1, 1], num_heads=[1, 1], window_size=2
    )
    write_network(tmp_path, transformers.SwinModel(config))
    assert [exact(tmp_path, layer)(PIXELS).shape for layer in (0, "last")] == [(8, 8, 8), (4, 4, 16)]


def test_weights_in_several_files(tmp_path):
    whole, parts = write_network(tmp_path / "whole"), write_network(tmp_path / "parts", max_shard_size="10KB")
    assert len(list(parts.glob("*.safetensors"))) > 1
    np.testing.assert_array_equal(exact(whole)(PIXELS), exact(parts)(PIXELS))


@pytest.mark.parametrize("file", ["config.json", "preprocessor_config.json"])
def test_a_models_own_code_is_never_run(tmp_path, file):
    folder, mark = write_network(tmp_path / "network"), tmp_path / "ran"
    (folder / "own.py").write_text(f"open({str(mark)!r}, 'w')\n")
    classes = dict.fromkeys(["AutoConfig", "AutoModel", "AutoImageProcessor"], "own.Own")
    changes = {"auto_map": classes, "model_type": "own", "image_processor_type": "Own"}
    (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | changes))
    with pytest.raises(LvsglsError, match="code of its own"):
        Network(folder)(PIXELS)
    assert not mark.exists()


def test_bad_settings_and_folders_are_explained(tmp_path):
    folder = write_network(tmp_path / "network")
    for settings, cause in [
        ({"layer": 4}, "no layer 4: choose from 0 to 3"),
        ({"layer": "first"}, "layer='first' is not valid"),
        ({"input_size": 10**5}, "input_size"),
        ({"device": "abacus"}, "descriptor.device=abacus"),
        ({"model": folder / "config.json"}, "is a file"),
        ({"model": tmp_path}, "has no config.json"),
        ({"model": tmp_path / "absent"}, "neither a folder nor a name"),
    ]:
        with pytest.raises(LvsglsError, match=cause):
            Network(**{"model": folder} | settings)(PIXELS)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 4}))
    with pytest.raises(LvsglsError, match=r"lack \d+ weights"):
        Network(folder)(PIXELS)
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(LvsglsError, match="Cannot load"):
        Network(folder)(PIXELS)


@pytest.fixture
def broken_hub(monkeypatch):
    """A server of our own in the hub's place, which refuses everything. Gives the requests that it got."""
    from huggingface_hub import constants

    Network(RESNET).weights()
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            self.send_response(404 if "misspelt" in self.path else 400)
            self.send_header("X-Error-Code", "RepoNotFound" if "misspelt" in self.path else "")
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield requests
        server.shutdown()


def test_a_failed_download_is_explained(broken_hub):
    with pytest.raises(LvsglsError, match="no public model of that name"):
        Network("someone/misspelt")(PIXELS)
    with pytest.raises(LvsglsError, match=r"cannot be downloaded: .*connection"):
        Network("someone/network")(PIXELS)


def test_a_model_fetched_once_asks_the_hub_nothing(broken_hub):
    assert Network(RESNET, "pooled", 32, device="cpu:0")(PIXELS).shape == (1, 1, 512)
    assert not broken_hub
