import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

SHARED = Path(os.environ.get("LVSGLS_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve().parent


@pytest.fixture(autouse=True)
def private_folders(tmp_path_factory, monkeypatch):
    """No test touches the user's cache or data."""
    monkeypatch.setenv("LVSGLS_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("LVSGLS_DATA", str(tmp_path_factory.mktemp("data")))


@pytest.fixture
def shared():
    """The folder beside the checkout that holds data/ and images/."""
    if not (SHARED / "data" / "scene15").is_dir() or not (SHARED / "images").is_dir():
        pytest.skip("the real images are not here")
    return SHARED
