"""Hydra's flags that run nothing: --cfg, --info and --shell-completion."""

import argparse
import logging
import os
from collections.abc import Sequence
from typing import Any
from unittest.mock import patch

from hydra._internal.hydra import Hydra
from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf

from lvsgls.config.configs import Configs, nested, opened, raw
from lvsgls.config.interpolation import hydra_known
from lvsgls.config.locations import CONF
from lvsgls.config.plan import Plan, make_plan
from lvsgls.core import registry
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.data.settings import DatasetSettings
from lvsgls.pipeline.parts import default_settings, located
from lvsgls.reporting.options import PlotOptions
from lvsgls.studies.job import Job, RatioSettings
from lvsgls.studies.naming import GROUPS
from lvsgls.studies.part import as_plain


def config_text(
    kind: str, words: Sequence[str], folder: str | None, package: str | None, resolve: bool
) -> str:
    """A YAML document for each job. "job" has the settings under their keys as they are typed, always resolved."""
    with opened(words, folder) as configs:
        plan = make_plan(words, configs)
        jobs = plan.jobs[:1] if kind == "hydra" else plan.jobs
        return "---\n".join(_document(kind, plan, job, package, resolve) for job in jobs)


def _document(kind: str, plan: Plan, job: Job, package: str | None, resolve: bool) -> str:
    tree: Any = {}
    if kind == "job" and not package:
        tree = job.settings()
    else:
        config = plan.job_config(job)
        config.hydra.runtime.output_dir = os.path.abspath(plan.options.output or "outputs")  # noqa: PTH100
        with hydra_known(config):
            if kind != "hydra":
                tree = nested(plan.whole_settings(job))
            if kind != "job":
                tree["hydra"] = _hydras_settings(config, resolve)
    for step in package.split(".") if package and package != "_global_" else ():
        if not (isinstance(tree, dict) and step in tree):
            raise unknown_choice("package", package, tree if isinstance(tree, dict) else ())
        tree = tree[step]
    heading = f"# @package {package}\n" if package and isinstance(tree, dict) else ""
    return heading + (OmegaConf.to_yaml(tree) if isinstance(tree, dict | list) else f"{tree}\n")


def _hydras_settings(config: DictConfig, resolve: bool) -> dict[str, object]:
    kept = OmegaConf.masked_copy(
        config.hydra, [key for key in raw(config.hydra) if key not in ("help", "hydra_help")]
    )
    kept._set_parent(config)
    return OmegaConf.to_container(kept, resolve=resolve, enum_to_str=True)  # type: ignore[return-value]


def _with_defaults(configs: Configs) -> Hydra:
    """Hydra, with each part's settings among its options. A run needs only their names, and so imports less."""
    store = ConfigStore.instance()
    for kind in registry.KINDS:
        for name in registry.built_in(kind):
            defaults = default_settings(kind, located(kind, name)[1])
            node = {key: getattr(value, "name", None) or as_plain(value) for key, value in defaults.items()}
            store.store(name, {"name": name} | node, group=kind, provider="lvsgls")
    return Hydra("lvsgls", configs.loader)


def show_info(kind: str, words: Sequence[str], folder: str | None) -> None:
    """Hydra's account of how it composes the first job's groups."""
    with opened(words, folder) as configs:
        plan = make_plan(words, configs)
        settings, choices = plan.jobs[0].all_settings(), plan.config.hydra.runtime.choices
        overrides = [
            f"{group}={settings[group]}" for group in GROUPS if settings[group] in configs.options(group)
        ]
        overrides += [f"experiment={choices.experiment}"] * bool(choices.experiment)
        root = logging.getLogger()
        level, handlers = root.level, root.handlers[:]
        try:  # Hydra prints it through the root logger
            _with_defaults(configs).show_info(kind, "config", [*overrides, *configs.overrides])
        finally:
            root.setLevel(level)
            root.handlers[:] = handlers


def _overrides_in(words: Sequence[str]) -> argparse.Namespace:
    """Of a half-typed line. Hydra's own parser fails on Python 3.14."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("overrides", nargs="*")
    for flags in (("-c", "--cfg"), ("-p", "--package"), ("-i", "--info"), ("-cd", "--config-dir")):
        parser.add_argument(*flags, nargs="?")
    parser.add_argument("-m", "--multirun", action="store_true")
    return parser.parse_known_intermixed_args(words)[0]


def complete(words: Sequence[str], folder: str | None) -> None:
    """Install, remove or answer Hydra's tab completion."""
    with opened((), folder) as configs:
        hydra = _with_defaults(configs)
        # Hydra offers the keys that a config holds, so this one holds those too whose defaults are elsewhere.
        defaults = {"dataset": DatasetSettings(), "ratio": RatioSettings(), "plot": PlotOptions()}
        keys = raw(OmegaConf.load(CONF / "config.yaml"))
        ConfigStore.instance().store(
            "completion", keys | {group: vars(each) for group, each in defaults.items()}
        )
        try:
            with patch("hydra._internal.utils.get_args", _overrides_in):
                hydra.shell_completion("completion", list(words))
        except ValueError as error:
            raise LvsglsError(f'{error}. To turn it on: eval "$(lvsgls -sc install=bash)"') from error
