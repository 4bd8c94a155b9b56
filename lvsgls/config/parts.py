"""From a name, a reference or an object to a `Part`, with its defaults and what the user's file states."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from lvsgls.config.configs import Configs, dotted, nested
from lvsgls.core import registry
from lvsgls.core.calls import code_name, keyword_defaults
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.core.fingerprints import fingerprint
from lvsgls.core.references import anchored, from_dotted, is_reference, load
from lvsgls.descriptors.base import Descriptor
from lvsgls.pipeline.parts import component_class, default_settings, located
from lvsgls.studies.naming import INNER_PARTS
from lvsgls.studies.part import TARGET, Part, as_plain

Point = dict[str, Any]  # settings under keys as they are typed


class PartMaker:
    """Makes parts. `reached` gathers, for each key of a point that some part took, that part and its setting."""

    def __init__(self, configs: Configs) -> None:
        self.configs = configs
        self.reached: list[tuple[str, Part, str | None]] = []
        self._objects: dict[str, list[Any]] = {}

    def suggested_by(self, kind: str, given: Any) -> Mapping[str, Any]:
        """What a part suggests under its default settings."""
        part, stated = self._bare(kind, given, "scenes")
        cls = component_class(kind, located(kind, part.source)[1])
        return dict(cls.suggests if cls else {}) | stated.get("suggests", {})

    def make(self, kind: str, given: Any, subject: str, point: Point) -> tuple[Part, Point]:
        """The part with the point's values, and what its file suggests. A key that it lacks is passed over."""
        part, stated = self._bare(kind, given, subject)
        suggests = stated.pop("suggests", {})
        own = with_targets(dotted(stated, f"{kind}."))
        self._nest(part, kind, subject, own | point)
        names = {f"{kind}.{name}": slot for name, slot in part.slots().items()}
        for key, inner in part.settings.items():  # an inner part's setting may always be named in full
            if isinstance(inner, Part):
                names |= {f"{kind}.{key}.{name}": slot for name, slot in inner.slots().items()}
        if strangers := own.keys() - self._apply(names, own):
            raise unknown_choice(f"key in {kind}/{given}.yaml", min(strangers), names)
        self._apply(names, point)
        return part, suggests

    def _apply(self, names: Mapping[str, tuple[Part, str]], values: Point) -> set[str]:
        taken = set()
        for name, (owner, key) in names.items():
            is_part = isinstance(owner.settings[key], Part)
            inside = {k.removeprefix(f"{name}."): v for k, v in values.items() if k.startswith(f"{name}.")}
            if inside and not is_part and (owner.target or key == "arguments"):
                # The value is a dictionary, which `dotted` took apart.
                earlier = owner.settings[key] if isinstance(owner.settings[key], dict) else {}
                owner.settings[key] = nested(dotted(earlier) | inside)
                keys = [f"{name}.{inner}" for inner in inside]
            elif name in values:
                if not is_part:
                    owner.settings[key] = _like(owner.settings[key], values[name], bool(owner.target))
                keys = [name]
            else:
                continue
            taken.update(keys)
            self.reached += [(each, owner, key) for each in keys]
        return taken

    def _nest(self, part: Part, prefix: str, subject: str, point: Point) -> None:
        """Turn the inner descriptors and a user's distance into parts."""
        code = located(part.kind, part.source)[1]
        cls = component_class(part.kind, code)
        for key, value in part.settings.items():
            given = point.get(f"{prefix}.{key}", value)
            if isinstance(value, Descriptor):
                is_default = given is value and code is cls and value.is_built_in()
                inner, stated = self._bare("descriptor", value.name if is_default else given, subject)
                inner.settings |= {name: item for name, item in stated.items() if name != "suggests"}
                is_derived = any(isinstance(item, Descriptor) for item in inner.settings.values())
                if isinstance(given, str) and is_derived:
                    raise LvsglsError(
                        f"{prefix}.{key}={inner.name} is itself built on others: choose a plain one."
                    )
                self._nest(inner, f"{prefix}.{key}", subject, point)
                part.settings[key] = inner
            elif cls and key in cls.code_fields and key != "function":
                is_default, source = given is value, given
                if isinstance(given, str) and not is_default:
                    source = registry.installed("distance").get(given, given)
                if isinstance(source, str) and not is_reference(source):  # one of the package's own
                    continue
                function = load(source) if isinstance(source, str) else source
                settings = keyword_defaults(function, 2)
                if is_default and code is not cls:  # an instance holds its distance's keywords
                    settings |= getattr(code, cls.code_fields[key]) or {}
                part.settings[key] = self._outside("distance", source, function, settings)
                if source is not given:  # an installed one goes by its entry point's name
                    part.settings[key].name = given

    def _bare(self, kind: str, given: Any, subject: str) -> tuple[Part, dict[str, Any]]:
        """The part under its defaults, and what else its config file states."""
        stated: dict[str, Any] = {}
        if isinstance(given, str) and given not in self.configs.options(kind) and not given.endswith(".py"):
            given = from_dotted(given)
        if isinstance(given, str) and not is_reference(given):
            if given not in self.configs.options(kind):
                raise LvsglsError(
                    f"{unknown_choice(kind, given, self.configs.options(kind))} "
                    f"For your own, write {kind}=my_file.py:my_{kind}."
                )
            stated = self.configs.option(kind, given)
        name = stated.pop("name", None)
        source, code = located(kind, from_dotted(stated.pop(TARGET)) if TARGET in stated else name or given)
        settings, cls = default_settings(kind, code, subject), component_class(kind, code)
        if cls and cls.is_built_in() and cls.name:
            return Part(kind, cls.name, cls.name if code is cls else code, settings), stated
        part = self._outside(kind, source, code, settings)
        if isinstance(given, str) and not is_reference(given):
            part.name = name or given
        return part, stated

    def _outside(self, kind: str, source: Any, code: Any, settings: dict[str, Any]) -> Part:
        name = code_name(code)
        if isinstance(source, str):
            source = target = anchored(str(source))
            name = name if isinstance(code, type) else target.rpartition(":")[2]
        else:
            named = code.func if isinstance(code, partial) else code
            named = named if hasattr(named, "__qualname__") else type(named)
            target = f"{named.__module__}:{named.__qualname__}"
            if number := self._number(f"{kind} {target} {digest_values(as_plain(settings))}", code):
                name, target = f"{name} {number + 1}", f"{target} {number + 1}"
        if kind != "distance" and name in registry.built_in(kind):
            name = f"{Path(target.rpartition(':')[0]).name}:{name}"
        return Part(kind, name, source, settings, target)

    def _number(self, description: str, code: Any) -> int:
        """Objects that names and settings cannot tell apart, such as two lambdas, are numbered as they come."""
        met = self._objects.setdefault(description, [])
        for number, other in enumerate(met):
            if other is code or (fingerprint(code) or False) == fingerprint(other):
                return number
        met.append(code)
        return len(met) - 1


def with_targets(point: Point) -> Point:
    """Hydra's `descriptor._target_=module.Name` as `descriptor=module:Name`, for each key that holds a part."""
    holders = (*registry.KINDS, *INNER_PARTS)
    targets = {
        key: from_dotted(str(value))
        for key, value in point.items()
        if key.endswith(f".{TARGET}") and key.split(".")[-2] in holders
    }
    # A function is always taken as a partial one, and settings always arrive as plain lists and dictionaries.
    implied = {f"{holder}.{key}" for holder in holders for key in ("_partial_", "_convert_")}
    kept = {
        key: value
        for key, value in point.items()
        if key not in targets and ".".join(key.split(".")[-2:]) not in implied
    }
    return kept | {key.removesuffix(f".{TARGET}"): value for key, value in targets.items()}


def _like(default: Any, value: Any, is_outside: bool) -> Any:
    """A typed value in the default's type, where the command line cannot tell them apart: 1 and 1.0 are one setting."""
    if isinstance(default, float) and type(value) is int:
        return float(value)
    if is_outside and isinstance(default, tuple) and isinstance(value, list):
        return tuple(value)
    if is_outside and isinstance(value, str) and value == "None":
        return None
    return value


def instantiated(value: Any) -> Any:
    """A setting that is a dictionary with a `_target_` becomes that object, as in Hydra."""
    from hydra.utils import instantiate

    is_target = isinstance(value, dict) and TARGET in value
    return instantiate(value, _convert_="all") if is_target else value
