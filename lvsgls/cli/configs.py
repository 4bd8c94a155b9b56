"""The files of conf/, through Hydra."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from lvsgls.cli.locations import CONF
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.core.paths import expanded

GROUPS = ("dataset", "descriptor", "encoder", "classifier")


def _scenes_or_objects(scenes: Any, objects: Any, *, _root_: DictConfig) -> Any:
    return objects if OmegaConf.select(_root_, "dataset.subject") == "objects" else scenes


def plain(node: Any) -> Any:
    """A config node as dictionaries and lists, with interpolations resolved."""
    return OmegaConf.to_container(node, resolve=True) if OmegaConf.is_config(node) else node


def dotted(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under keys as they are typed: {"encoder": {"name": n, "grid": 4}} gives encoder, encoder.grid."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, dict) and key != "arguments":
            flat |= dotted(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}".removesuffix(".name")] = value
    return flat


class Configs:
    """Hydra's view of conf/ and of the user's own folder. Use it inside `opened`."""

    def __init__(self, hydra_overrides: Sequence[str], folder: str | None) -> None:
        self.loader = GlobalHydra.instance().config_loader()
        self.overrides = list(hydra_overrides)
        if folder:
            if not (path := expanded(folder).absolute()).is_dir():
                raise LvsglsError(f"--config-dir {folder} is not a folder.")
            self.loader.get_search_path().prepend("command-line", f"file://{path}", SearchPathQuery("schema"))
            self.loader.repository.initialize_sources(self.loader.get_search_path())  # type: ignore[attr-defined]
        self._files: dict[tuple[str, str, str], dict[str, Any]] = {}

    def compose(self, *overrides: str) -> DictConfig:
        try:
            return compose("config", [*overrides, *self.overrides], return_hydra_config=True)
        except UnicodeDecodeError as error:
            raise LvsglsError(f"A config file is not UTF-8 text: {error}") from error

    def check_option(self, group: str, name: object) -> None:
        if name not in (options := self.loader.get_group_options(group)):
            raise unknown_choice(group, name, options)

    def option(self, group: str, name: str, subject: str = "scenes") -> dict[str, Any]:
        """The settings in conf/GROUP/NAME.yaml for a data set of that subject."""
        if (key := (group, str(name), subject)) not in self._files:
            self.check_option(group, name)
            loaded = self.loader.repository.load_config(f"{group}/{name}")  # type: ignore[attr-defined]
            # Composing is slow, and only a file that builds on others needs it.
            file = compose(f"{group}/{name}")[group] if loaded.defaults_list else loaded.config
            if "name" not in file:
                raise LvsglsError(f"{group}/{name}.yaml needs a name, or a defaults list that gives one.")
            self._files[key] = plain(OmegaConf.create({"dataset": {"subject": subject}, "file": file}).file)
        return deepcopy(self._files[key])

    def is_some_parts_key(self, key: str) -> bool:
        """Whether any data set, descriptor, encoder or classifier has a setting of that name."""
        owners, _, last = key.rpartition(".")
        return (key.startswith("channels.") and last in GROUPS) or any(
            last in self.option(group, name)
            for group in GROUPS
            if group in owners.split(".")
            for name in self.loader.get_group_options(group)
        )


@contextmanager
def opened(hydra_overrides: Sequence[str] = (), folder: str | None = None) -> Iterator[Configs]:
    """Start Hydra for the block."""
    OmegaConf.register_new_resolver("scenes_or_objects", _scenes_or_objects, replace=True)
    with initialize_config_dir(str(CONF), job_name="lvsgls", version_base="1.3"):
        try:
            yield Configs(hydra_overrides, folder)
        except (HydraException, OmegaConfBaseException, YAMLError) as error:
            raise LvsglsError(str(error).partition("Config search path")[0].strip()) from error
