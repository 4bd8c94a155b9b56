"""A descriptor, encoder, classifier or distance as a job holds it: where its code is, and its settings."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import PurePath
from typing import Any

import numpy as np

from lvsgls.core.calls import code_name, is_function
from lvsgls.core.digests import digest_values
from lvsgls.core.fingerprints import fingerprint
from lvsgls.core.references import is_reference
from lvsgls.core.settings import about
from lvsgls.pipeline.parts import as_component, component_class, located
from lvsgls.studies.naming import typed

TARGET = "_target_"
_JOINED = ("base", "metric")  # inner parts whose settings stand beside their owner's


def as_plain(value: Any) -> Any:
    """A setting's value as a record holds it. An object becomes its name and a few digits of its fingerprint."""
    if isinstance(value, np.generic | np.ndarray) and value.size <= 100:
        value = value.tolist()
    if isinstance(value, float) and value != value:
        return "nan"
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [as_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): as_plain(item) for key, item in value.items()}
    if isinstance(value, PurePath):
        return str(value)
    if (
        hasattr(value, "get_params")
        and not isinstance(value, type)
        and re.fullmatch(r"[\w.]+\([^<(\n]{0,60}\)", repr(value))
    ):
        return repr(value)  # short, and so complete
    return f"{code_name(value)} {(fingerprint(value) or '')[:6]}".strip()


@dataclass(eq=False)
class Part:
    """Among the `settings`, an inner descriptor or a user's distance is a part too."""

    kind: str
    name: str  # in results
    source: Any  # a name, a reference or an object
    settings: dict[str, Any] = field(default_factory=dict)
    target: str = ""  # where a user's code is, in results; empty for the package's own

    def with_inner(self) -> list[Part]:
        inner = (value for value in self.settings.values() if isinstance(value, Part))
        return [self, *(part for each in inner for part in each.with_inner())]

    def copy(self) -> Part:
        settings = {
            key: value.copy() if isinstance(value, Part) else value for key, value in self.settings.items()
        }
        return replace(self, settings=settings)

    def build(self) -> Any:
        """A new, unfitted component."""
        settings = {}
        for key, value in self.settings.items():
            if not isinstance(value, Part):
                settings[key] = value
            elif value.kind == "distance":
                cls = component_class(self.kind, located(self.kind, self.source)[1])
                assert cls is not None
                settings |= {key: value.source, cls.code_fields[key]: value.settings or None}
            else:
                settings[key] = value.build()
        return as_component(self.kind, self.source, settings)

    def slots(self) -> dict[str, tuple[Part, str]]:
        """Each setting's owner and its name there, by its name in results.

        A base's settings stand beside its owner's, unless the name is taken: then it is base.NAME.
        """
        slots = {key: (self, key) for key in self.settings}
        for key, inner in self.settings.items():
            for name, slot in inner.slots().items() if isinstance(inner, Part) else ():
                slots[name if key in _JOINED and name not in slots else f"{key}.{name}"] = slot
        return slots

    @cached_property
    def idle(self) -> frozenset[str]:
        """Its settings that have no effect. Ask only once they are final."""
        return frozenset(() if self.kind == "distance" else self.build().idle_settings())

    def flat(self, prefix: str, with_idle: bool = False) -> dict[str, Any]:
        """Its name and its settings, as columns of results."""
        columns = {prefix: self.name} | ({f"{prefix}.{TARGET}": self.target} if self.target else {})
        for name, (owner, key) in self.slots().items():
            if isinstance(value := owner.settings[key], Part):
                columns[f"{prefix}.{name}"] = value.name
                columns |= {f"{prefix}.{name}.{TARGET}": value.target} if value.target else {}
            elif with_idle or key not in owner.idle:
                columns[f"{prefix}.{name}"] = as_plain(value)
        return columns

    def titles(self, prefix: str) -> dict[str, str]:
        """The readable names that a user's classes declare, which a report cannot load, by column or column=value."""
        titles = {}
        for name, (owner, key) in ({"": (self, "")} | self.slots()).items():
            part, column = owner.settings.get(key, owner), f"{prefix}.{name}".rstrip(".")
            if isinstance(part, Part) and (cls := part._own_class()) and vars(cls).get("title"):
                titles[f"{column}={part.name}"] = cls.title
            if key and (cls := owner._own_class()) and (declared := about(cls, key)).title:
                titles |= {column: declared.title} | {
                    f"{column}={typed(value)}": title for value, title in declared.values.items()
                }
        return titles

    def _own_class(self) -> Any:
        is_own = self.target and self.kind != "distance"
        return is_own and component_class(self.kind, located(self.kind, self.source)[1])

    def outside_code(self) -> dict[str, Any]:
        """The user's code that it runs, as references or objects, under the names that `Job.inputs` gives them."""
        if self.name == "custom" and not self.target:
            function = self.settings["function"]
            return {f"code {as_plain(function)}": function} if function else {}
        if not self.target:
            return {}
        code = self.source
        if is_reference(code) or isinstance(code, type):
            return {f"code {self.target}": code}
        if is_function(code) and not (isinstance(code, partial) and code.args):
            return {f"code {self.target}": code.func if isinstance(code, partial) else code}
        # An instance may hold more than its settings show.
        own = f"object {self.target} {digest_values(self.flat(self.kind, with_idle=True))[:8]}"
        return {f"code {self.target}": type(code), own: code}
