"""The base of everything that can be named in a configuration or stored in a model."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, dataclass_transform

from sklearn.base import BaseEstimator

from lvsgls.core.settings import check_settings


@dataclass_transform(eq_default=False)
class Component(BaseEstimator):
    """A scikit-learn estimator whose parameters are its annotated fields; subclasses become dataclasses.

    What it learns lives in attributes that end in an underscore and hold only arrays, plain values,
    other components or lists of these, so that it can be cached and saved without pickle.
    """

    name: ClassVar[str] = ""  # as typed on the command line; empty for inner parts
    title: ClassVar[str] = ""  # its name in figures and tables
    suggests: ClassVar[Mapping[str, Any]] = {}  # the other parts that it brings, and settings for them
    # Each field that may hold a user's function, with the field that holds that function's keywords.
    code_fields: ClassVar[Mapping[str, str]] = {}
    version: ClassVar[int] = 1  # raise it when the output changes, so that no cache or result goes stale

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclass(cls, repr=False, eq=False)

    def check(self, prefix: str = "") -> None:
        """Raise `LvsglsError` on invalid settings. Subclasses add the rules that span several."""
        check_settings(self, prefix)

    def idle_settings(self) -> Collection[str]:
        """The settings that have no effect, given the others. Sweeps neither record them nor vary them."""
        return ()
