"""Tiny networks with random weights, in folders. Importing this skips a test file that lacks the extra."""

import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
AutoImageProcessor = pytest.importorskip("transformers.models.auto.image_processing_auto").AutoImageProcessor

DINO, RESNET = "facebook/dinov2-small", "microsoft/resnet-18"
TINY = {
    "hidden_size": 16,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "image_size": 32,
    "patch_size": 8,
}


def write_network(folder, model=None, seed=0, **options):
    torch.manual_seed(seed)
    model = model or transformers.ViTModel(transformers.ViTConfig(**TINY))
    model.save_pretrained(folder, **options)
    transformers.ViTImageProcessorPil(size={"height": 32, "width": 32}).save_pretrained(folder)
    return folder


def plainly(name, picture, **options):
    """transformers' own outputs, in float32."""
    processor = AutoImageProcessor.from_pretrained(name, backend="pil")
    with torch.no_grad():
        inputs = processor(picture, return_tensors="pt", **options)
        return transformers.AutoModel.from_pretrained(name)(**inputs, output_hidden_states=True)
