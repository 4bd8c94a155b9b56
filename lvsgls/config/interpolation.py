"""Resolving ${...} in one job's settings, once every typed and swept value is in place."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf, open_dict, read_write

from lvsgls.config.configs import nested
from lvsgls.config.verbatim import Verbatim
from lvsgls.studies.naming import GROUPS
from lvsgls.studies.part import as_plain

_NAMED = re.compile(r"\$\{\s*([\w.]+)")


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def keys_named_in(value: Any) -> set[str]:
    """The keys, and the resolvers, that a value's interpolations name."""
    return {name.removesuffix(".name") for text in texts_in(value) for name in _NAMED.findall(text)}


def _is_interpolated(key: str, value: Any, settings: Mapping[str, Any]) -> bool:
    if isinstance(value, Verbatim):
        names = keys_named_in(value)
        return key == "label" and bool(names) and names <= {*settings, "hydra"}
    return any("${" in text for text in texts_in(value))


def _escaped(value: Any) -> Any:
    if isinstance(value, str):
        return re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    return [_escaped(item) for item in value] if isinstance(value, list) else value


def as_config(settings: Mapping[str, Any], interpolated: Mapping[str, Any] = {}) -> DictConfig:
    """Flat settings as a tree, in which only the `interpolated` ones are not taken literally."""
    literal = {key: _escaped(as_plain(value)) for key, value in settings.items()}
    return OmegaConf.create(
        nested(literal | {key: str(v) if isinstance(v, str) else v for key, v in interpolated.items()})
    )


def resolved(
    settings: Mapping[str, Any], hydra: Callable[[], DictConfig], keys: Any = None
) -> dict[str, Any]:
    """The new value of each setting that holds an interpolation, or of those among `keys` that do."""
    pending = {key: value for key, value in settings.items() if _is_interpolated(key, value, settings)}
    if not (wanted := [key for key in pending if keys is None or key in keys]):
        return {}
    owners = {key.rpartition(".")[0] for key in settings} & settings.keys()

    def named(match: re.Match[str]) -> str:  # a part alone stands for its name
        return f"${{{match[1]}.name}}" if match[1] in owners else match[0]

    pending = {
        key: re.sub(r"\$\{([\w.]+)\}", named, v) if isinstance(v, str) else v for key, v in pending.items()
    }
    config = as_config(settings, pending)
    if any(name.startswith("hydra") for name in keys_named_in(pending)):
        config.hydra = hydra()
    with hydra_known(config):
        values = {key: OmegaConf.select(config, key, throw_on_missing=True) for key in wanted}
        return {key: _value(value) for key, value in values.items()}


def _value(node: Any) -> Any:
    return OmegaConf.to_container(node, resolve=True) if OmegaConf.is_config(node) else node


@contextmanager
def hydra_known(config: DictConfig) -> Iterator[None]:
    """Let ${hydra:...} see the job's own Hydra settings inside the block."""
    holder = HydraConfig.instance()
    earlier = holder.cfg
    try:
        if "hydra" in config:
            holder.set_config(config)
        yield
    finally:
        holder.cfg = earlier


def hydra_of_job(
    config: DictConfig, number: int, overrides: list[str], settings: Mapping[str, Any]
) -> DictConfig:
    """The sweep's `hydra` node, as Hydra fills it in for one job."""
    hydra = deepcopy(config.hydra)
    with read_write(hydra), open_dict(hydra):
        hydra.job.num, hydra.job.id = number, str(number)
        hydra.overrides.task = _escaped(overrides)
        naming = hydra.job.config.override_dirname
        shown = sorted(each for each in overrides if each.partition("=")[0] not in naming.exclude_keys)
        hydra.job.override_dirname = _escaped(
            naming.item_sep.join(each.replace("=", naming.kv_sep, 1) for each in shown)
        )
        hydra.runtime.choices.update({group: settings[group] for group in GROUPS if group in settings})
    return hydra
