"""The files of conf/ and of the user's own folders, through Hydra.

It has a loader of its own, and not Hydra's global one, so that it can run inside another Hydra application.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.utils import JobRuntime, setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from lvsgls.config.locations import CONF
from lvsgls.core import registry
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.core.paths import expanded
from lvsgls.studies.naming import GROUPS

_WHOLE = ("arguments", "class_weight", "names")  # settings whose value is a dictionary
_EXTRAS = {"joblib": "joblib", "submitit_slurm": "slurm", "submitit_local": "slurm"}  # by launcher


def is_hydras(argument: str) -> bool:
    return argument.lstrip("+~").startswith(("hydra.", "hydra/"))


def _scenes_or_objects(scenes: Any, objects: Any, *, _root_: DictConfig) -> Any:
    return objects if OmegaConf.select(_root_, "dataset.subject") == "objects" else scenes


def raw(node: Any) -> Any:
    """A config node as dictionaries and lists. Interpolations stay text, to be resolved for each job."""
    return OmegaConf.to_container(node) if OmegaConf.is_config(node) else node


def dotted(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under keys as they are typed: {"encoder": {"name": n, "grid": 4}} gives encoder, encoder.grid."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, dict) and str(key).rpartition(".")[2] not in _WHOLE:
            flat |= dotted(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}".removesuffix(".name")] = value
    return flat


def nested(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `dotted`."""
    tree: dict[str, Any] = {}
    for key in sorted(settings, key=lambda key: -key.count(".")):
        *owners, last = key.split(".")
        node = tree
        for owner in owners:
            node = node.setdefault(owner, {})
        if last in node:
            node[last] = {"name": settings[key]} | node[last]
        else:
            node[last] = {"name": settings[key]} if key in GROUPS else settings[key]
    return tree


class Configs:
    """Hydra's view of conf/, the parts and the user's folders. Use it inside `opened`."""

    def __init__(self, hydra_overrides: Sequence[str], folder: str | None) -> None:
        self.overrides, places = list(hydra_overrides), create_config_search_path(str(CONF))
        if folder:
            if not (path := expanded(folder).absolute()).is_dir():
                raise LvsglsError(f"--config-dir {folder} is not a folder.")
            places.prepend("command-line", f"file://{path}", SearchPathQuery("schema"))
        # Hydra adds these only while it composes, and parts' files are read apart from that.
        searched = [each for each in self.overrides if each.lstrip("+").startswith("hydra.searchpath=")]
        for override in OverridesParser.create().parse_overrides(searched):
            for place in value if isinstance(value := override.value(), list) else []:
                places.prepend("hydra.searchpath", str(place), SearchPathQuery("schema"))
        self.loader = ConfigLoaderImpl(places)
        self._options: dict[str, list[str]] = {}
        self._files: dict[tuple[str, str], dict[str, Any]] = {}

    def compose(self, *overrides: str, name: str = "config") -> DictConfig:
        own = self.overrides if name == "config" else []
        try:
            return self.loader.load_configuration(name, [*overrides, *own], RunMode.RUN, from_shell=False)
        except UnicodeDecodeError as error:
            raise LvsglsError(f"A config file is not UTF-8 text: {error}") from error
        except KeyError as error:
            if isinstance(error, OmegaConfBaseException):
                raise
            raise LvsglsError(f"hydra.job.env_copy names {error}, which is not set.") from error

    def options(self, group: str) -> list[str]:
        if group not in self._options:
            self._options[group] = self.loader.get_group_options(group)
        return self._options[group]

    def check_option(self, group: str, name: object) -> None:
        if name not in self.options(group):
            raise unknown_choice(group, name, self.options(group))

    def option(self, group: str, name: str) -> dict[str, Any]:
        """What GROUP/NAME.yaml states. For a part that has no file, that is only its name."""
        if (key := (group, name)) not in self._files:
            self.check_option(group, name)
            loaded = self.loader.repository.load_config(f"{group}/{name}")
            assert loaded is not None
            # Composing is slow, and only a file that builds on others needs it.
            file = raw(self.compose(name=f"{group}/{name}")[group] if loaded.defaults_list else loaded.config)
            if not file.keys() & {"name", "_target_"}:
                raise LvsglsError(
                    f"{group}/{name}.yaml needs a name, a _target_, or a defaults list that gives one."
                )
            self._files[key] = file
        return deepcopy(self._files[key])


def _explained(error: Exception) -> str:
    group, _, name = (getattr(error, "missing_cfg_file", None) or "").rpartition("/")
    if group == "hydra/launcher" and name in _EXTRAS:
        return f"This launcher needs the {_EXTRAS[name]} extra: pip install '.[{_EXTRAS[name]}]'"
    return str(error).partition("Config search path")[0].strip()


@contextmanager
def opened(arguments: Sequence[str] = (), folder: str | None = None) -> Iterator[Configs]:
    """Start Hydra for the block, with every part as an option of its group, and leave it as it was.

    It takes those of the arguments that are Hydra's own, and `make_plan` takes the rest.
    """
    OmegaConf.register_new_resolver("scenes_or_objects", _scenes_or_objects, replace=True)
    setup_globals()
    store, runtime, base = ConfigStore.instance(), JobRuntime(), version.VersionBase.instance()
    earlier = {kind: store.repo.pop(kind) for kind in registry.KINDS if kind in store.repo}
    earlier_base, earlier_name = base.getbase(), runtime.get("name")
    try:
        version.setbase("1.3")
        runtime.set("name", "lvsgls")
        for kind in registry.KINDS:
            for name in registry.names(kind):
                store.store(name, {"name": name}, group=kind, provider="lvsgls")
        yield Configs(list(filter(is_hydras, arguments)), folder)
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise LvsglsError(_explained(error)) from error
    finally:
        for kind in registry.KINDS:
            store.repo.pop(kind, None)
        store.repo.update(earlier)
        base.version_base = earlier_base
        runtime.set("name", earlier_name)
