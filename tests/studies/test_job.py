import pytest
import yaml
from lvsgls.cli.locations import CONF

from lvsgls.core.registry import named
from lvsgls.core.settings import setting_types

FILES = [
    path for kind in ("descriptor", "encoder", "classifier") for path in sorted(CONF.glob(f"{kind}/*.yaml"))
]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_config_file_has_the_fields_of_its_class(path):
    """`build` passes over any other key, so sweeping it would change nothing."""
    part = yaml.safe_load(path.read_text("utf-8"))
    fields = setting_types(named(path.parent.name, part["name"])).keys() - {
        "widths",
        "weights",
    }  # set by `fused`
    assert part.keys() - {"name", "suggests"} == fields
