"""From whatever stands for a part (a name, a reference, a function, a class or an instance) to a component."""

from typing import Any

from sklearn.base import clone

from lvsgls.classifiers.base import Classifier
from lvsgls.classifiers.custom import CustomClassifier
from lvsgls.core.calls import REQUIRED, code_name, keyword_defaults
from lvsgls.core.component import Component, Wrapper
from lvsgls.core.errors import LvsglsError
from lvsgls.core.references import is_reference, load
from lvsgls.core.registry import reference_to
from lvsgls.core.settings import about
from lvsgls.descriptors.base import Descriptor
from lvsgls.descriptors.custom import Custom
from lvsgls.encoders.base import Encoder
from lvsgls.encoders.custom import CustomEncoder

BASES: dict[str, type[Component]] = {"descriptor": Descriptor, "encoder": Encoder, "classifier": Classifier}
_WRAPPERS: dict[str, type[Wrapper]] = {
    "descriptor": Custom,
    "encoder": CustomEncoder,
    "classifier": CustomClassifier,
}
_METHODS = {
    "descriptor": ("__call__",),
    "encoder": ("__call__", "transform"),
    "classifier": ("__call__", "fit"),
}
_OUTER = {
    "descriptor": ("__call__",),
    "encoder": ("fit", "transform", "fit_transform"),
    "classifier": ("fit", "predict", "predict_proba", "decision_function"),
}


def located(kind: str, given: Any) -> tuple[Any, Any]:
    """`given` with a name turned into a reference, and the code that it stands for."""
    if isinstance(given, str) and not is_reference(given):
        given = reference_to(kind, given)
    return given, load(given) if isinstance(given, str) else given


def component_class(kind: str, code: Any) -> type[Component] | None:
    """The code's class if that is built on this kind's base; None if the code needs a wrapper."""
    cls = code if isinstance(code, type) else type(code)
    if issubclass(cls, BASES[kind]):
        # The pipeline calls a component's inner methods, so one that changes the outer ones is used through those.
        authors = [base for base in cls.__mro__ if not base.__module__.startswith(("lvsgls.", "sklearn."))]
        return None if any(method in vars(base) for base in authors for method in _OUTER[kind]) else cls
    if issubclass(cls, Component) or not any(method in dir(cls) for method in _METHODS[kind]):
        what = f"{code_name(code)}" if callable(code) or isinstance(code, Component) else repr(code)
        raise LvsglsError(
            f"{what} is not valid as {'an' if kind == 'encoder' else 'a'} {kind}: give its name, "
            f"a function, or a class as help(lvsgls.{BASES[kind].__name__}) and docs/own-parts.md describe."
        )
    return None


def default_settings(kind: str, code: Any, subject: str = "scenes") -> dict[str, Any]:
    """The settings that the command line offers for this code, with their defaults."""
    cls: Any = component_class(kind, code)
    if cls is None:
        return _WRAPPERS[kind].defaults(code)
    values = keyword_defaults(cls, 0) if code is cls else code.get_params(deep=False)
    for key in values if code is cls else ():
        if subject == "objects" and (other := about(cls, key).for_objects):
            values[key] = other[0]
    return {key: value for key, value in values.items() if not about(cls, key).internal}


def as_component(kind: str, given: Any, settings: dict[str, Any] | None = None) -> Any:
    """A new, unfitted descriptor, encoder or classifier, with these settings changed."""
    given, code = located(kind, given)
    settings = settings or {}
    if lacking := [
        key for key, value in (default_settings(kind, code) | settings).items() if value is REQUIRED
    ]:
        raise LvsglsError(f"{code_name(code)} has no default for {lacking[0]}: set {kind}.{lacking[0]}.")
    cls = component_class(kind, code)
    if cls is None:
        return _WRAPPERS[kind].around(given, code, settings)
    return cls(**settings) if code is cls else clone(code).set_params(**settings)
