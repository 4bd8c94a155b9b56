"""The base of everything that can be named in a configuration or stored in a model."""

from collections.abc import Collection, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self, dataclass_transform

from sklearn.base import BaseEstimator

from lvsgls.core.calls import code_name, configured, keyword_defaults
from lvsgls.core.data_files import files_read
from lvsgls.core.errors import LvsglsError
from lvsgls.core.fingerprints import fingerprint
from lvsgls.core.references import is_library_code, is_reference, load, readers_of, sources_of
from lvsgls.core.settings import check_settings

# False while no result is stored: users' code then needs only to be told apart, and is not examined or tried.
is_stored = ContextVar("is_stored", default=True)


@dataclass_transform(eq_default=False)
class Component(BaseEstimator):
    """A scikit-learn estimator whose parameters are its annotated fields; subclasses become dataclasses.

    What it learns lives in attributes that end in an underscore and hold only arrays, plain values,
    other components or lists of these, so that it can be cached and saved without pickle.
    """

    name: ClassVar[str] = ""  # as typed on the command line; empty for inner parts
    title: ClassVar[str] = ""  # its name in figures and tables
    version: ClassVar[int] = 1  # raise it when the output changes, so that finished trials are superseded
    suggests: ClassVar[Mapping[str, Any]] = {}  # the other parts that it brings, and settings for them
    # Each field that may hold a user's function, with the field that holds that function's keywords.
    code_fields: ClassVar[Mapping[str, str]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclass(cls, repr=False, eq=False, init="__init__" not in vars(cls) and not _inherits_own_init(cls))

    def check(self, prefix: str = "") -> None:
        """Raise `LvsglsError` on invalid settings. Subclasses add the rules that span several."""
        check_settings(self, prefix)

    def idle_settings(self) -> Collection[str]:
        """The settings that have no effect, given the others. Sweeps neither record them nor vary them."""
        return ()

    def suggestions(self) -> Mapping[str, Any]:
        """`suggests`, for a part whose best partners depend on its settings."""
        return self.suggests

    def is_random(self) -> bool:
        """Whether two trials on one split can differ. If no part's can, such a trial runs once."""
        return False

    @classmethod
    def is_built_in(cls) -> bool:
        return cls.__module__.startswith("lvsgls.")

    def code(self, field: str) -> Any:
        """The object in one of `code_fields`. A reference is loaded once, so that an edit cannot swap it."""
        value = getattr(self, field)
        if not is_reference(value):
            return value
        if field not in self._code or self._code[field][0] != value:
            self._code[field] = value, load(value)
        return self._code[field][1]

    @cached_property
    def _code(self) -> dict[str, tuple[Any, ...]]:
        return {}

    def outside_code(self) -> list[Any]:
        """The functions and classes of others that it runs, its inner parts aside."""
        held = [self.code(field) for field in self.code_fields]
        own = [] if self.is_built_in() else [type(self)]
        return own + [code for code in held if not isinstance(code, str | None)]

    def label(self) -> str:
        """What messages call it."""
        return code_name(type(self))

    def identity(self) -> str | None:
        """A digest of the code that it runs and the files that it reads, for cache keys; None if unknowable."""
        built_in = next(cls for cls in type(self).__mro__ if cls.__module__.startswith("lvsgls."))
        code, files = self.outside_code(), list(self.resources().values())
        return fingerprint(built_in, self.version, code if is_stored.get() else list(map(id, code)), files)

    def rehearse(self) -> None:
        """Run a user's code on made-up input, so that the files which it reads are seen."""

    def resources(self) -> dict[str, str]:
        """A digest of each file that its output depends on, by name. Trials made with another are superseded."""
        if not is_stored.get() or all(map(is_library_code, code := self.outside_code())):
            return {}
        # A file that is run again gives new objects, whose fingerprint is that of the old ones.
        loads = [id(each) for each in code if sources_of(each)]
        key = fingerprint(code, loads, self.plain_settings(), getattr(self, "descriptor_dimension_", 0))
        files = files_read(key, readers_of(*code), self.rehearse) if key else {}
        return {f"file {path}": digest for path, digest in files.items()}

    def plain_settings(self) -> dict[str, Any]:
        """The settings that hold neither code nor other components."""
        return {
            key: value
            for key, value in self.get_params(deep=False).items()
            if not isinstance(value, Component) and (key not in self.code_fields or _is_name(value))
        }

    def fitted_state(self) -> dict[str, Any]:
        """What it has learned. Of another author's class, that is every attribute but its settings."""
        if self.is_built_in():
            return {key: value for key, value in vars(self).items() if key.endswith("_") and key[0] != "_"}
        settings = {*self.get_params(deep=False), "_sklearn_output_config"}
        settings |= {key for key in vars(self) if isinstance(getattr(type(self), key, None), cached_property)}
        return {key: value for key, value in vars(self).items() if key not in settings}

    def stored_settings(self) -> dict[str, Any]:
        """Its settings as a model file holds them, with each reference as the code that it names."""
        return self.get_params(deep=False) | {field: self.code(field) for field in self.code_fields}

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_code"}


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and not is_reference(value)


def _inherits_own_init(cls: type) -> bool:
    """Whether it declares no setting, and descends from a class whose author wrote `__init__` by hand."""
    params = getattr(cls, "__dataclass_params__", None)
    return params is not None and not params.init and not getattr(cls, "__annotations__", None)


class Wrapper(Component):
    """Makes a part of a user's plain function, class or object. Subclasses have `function` and `arguments`."""

    code_fields: ClassVar[Mapping[str, str]] = {"function": "arguments"}
    inputs: ClassVar[int] = 1  # a function's leading parameters that are no settings

    @classmethod
    def defaults(cls, code: Any) -> dict[str, Any]:
        """The settings of a part made around this code."""
        return keyword_defaults(code, cls.inputs)

    @classmethod
    def around(cls, function: Any, code: Any, settings: dict[str, Any]) -> Wrapper:
        """The part for `function`, which is `code` or a reference to it."""
        return cls().set_params(function=function, arguments=settings or None)

    def instance(self) -> Any:
        """The function with its keywords, or the class's instance. It is made once, for it may be costly."""
        code, arguments = self.code("function"), vars(self)["arguments"]
        held = self._code.get("instance")
        if not (held and held[0] is code and held[1] is arguments):
            held = self._code["instance"] = code, arguments, configured(code, arguments)
        return held[2]

    def label(self) -> str:
        code = self.code("function")
        return self.name if code is None else code_name(code)

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        if self.get_params(deep=False)["function"] is None:
            raise LvsglsError(f"Name your function, as in {prefix}function=my_file.py:my_function.")

    def set_params(self, **params: Any) -> Self:
        """A name that is none of its own is a keyword of the function."""
        own = self.get_params(deep=False)
        keywords = {key: params.pop(key) for key in list(params) if key.partition("__")[0] not in own}
        if keywords:
            params["arguments"] = (params.get("arguments") or own["arguments"] or {}) | keywords
        return super().set_params(**params)
