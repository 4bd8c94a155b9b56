"""These run with or without the extra."""

import subprocess
import sys

from lvsgls.descriptors import network_weights


def test_without_the_extra_the_error_gives_the_install_command(cli, monkeypatch):
    monkeypatch.setattr(network_weights, "find_spec", lambda name: None)
    network_weights.require_extra.cache_clear()
    outcome = cli("descriptor=network dataset.per_class=3 dataset.train=2")
    assert outcome.code and "pip install '.[networks]'" in outcome.err and "Traceback" not in outcome.err


def test_torch_is_imported_only_to_run_a_network():
    code = (
        "import sys, lvsgls; lvsgls.sweep, lvsgls.Network().check();"
        "assert not {'torch', 'transformers', 'huggingface_hub'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
