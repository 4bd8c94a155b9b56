"""Refusing keys that no job has, and typed ones that change no job."""

from collections.abc import Mapping
from typing import Any

from lvsgls.config.interpolation import keys_named_in
from lvsgls.config.jobs import JobBuilder, choice_key
from lvsgls.config.points import Grid
from lvsgls.core import registry
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.pipeline.parts import default_settings, located
from lvsgls.studies.naming import GROUPS
from lvsgls.studies.part import as_plain


def check_keys(grid: Grid, deleted: list[str], builder: JobBuilder, run: Mapping[str, Any]) -> None:
    """Call it once the builder has built every job. `run` holds the options of the whole run."""
    variables = keys_named_in([*grid.layers(), dict(run)])
    _check_known(grid, deleted, {*builder.known, *run, "experiment"}, variables)
    for kind in ("descriptor", "encoder"):
        for given in grid.typed.get(kind, []):
            is_used = given is None or choice_key(kind, given) in builder.effective
            if not is_used and kind in builder.effective and not keys_named_in(given):
                raise LvsglsError(
                    f"{kind}={as_plain(given)} has no effect, since every channel names its own. "
                    f"Change channels, or set channels.0.{kind}."
                )
    for key in grid.typed.keys() - builder.effective - variables:
        if any(value is not None for value in grid.typed[key]):
            raise LvsglsError(f"{key} has no effect with these parts and settings. Leave it out.")


def _check_known(grid: Grid, deleted: list[str], known: set[str], variables: set[str]) -> None:
    """An experiment's key may lose its meaning when the user picks other parts, but a typed one may not."""
    typed = {*grid.typed, *deleted}
    changes_parts = typed & {*registry.KINDS, "channels", "descriptor.base", "label"}
    for key in [*(key for layer in grid.layers() for key in layer), *deleted]:
        is_group = key in ("rows", "variants") or any(name.startswith(f"{key}.") for name in known)
        is_variable = any(key == name or key.startswith(f"{name}.") for name in variables)
        if key in known or is_variable or (key in deleted and is_group):
            continue
        if key in typed or not changes_parts or not _is_some_parts_key(key):
            group, dot, _ = key.rpartition(".")
            siblings = [name for name in known if dot and name.rpartition(".")[0] == group]
            raise unknown_choice("key", key, sorted(siblings or {name.partition(".")[0] for name in known}))


def _is_some_parts_key(key: str) -> bool:
    """Whether any of the package's descriptors, encoders or classifiers has a setting of that name."""
    *owners, last = key.split(".")
    kinds = [kind for kind in registry.KINDS if kind in owners]
    return (owners[:1] == ["channels"] and last in GROUPS) or any(
        last in default_settings(kind, located(kind, name)[1])
        for kind in kinds
        for name in registry.built_in(kind)
    )
