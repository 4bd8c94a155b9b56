"""A user's plain function or callable class as a descriptor."""

from collections.abc import Callable
from typing import Any

from lvsgls.core.arrays import Floats
from lvsgls.core.calls import keyword_defaults
from lvsgls.core.component import Wrapper
from lvsgls.core.settings import setting
from lvsgls.descriptors.base import Descriptor


class Custom(Wrapper, Descriptor):
    """A function of an image as a descriptor. It is called from several threads.

    Parameters
    ----------
    function : callable or str
        From a float32 image in [0, 1] to an array of shape (rows, cols, d), or to one vector. It may also be
        a class whose instances are callable, or the text "file.py:name" or "module:name".
    color : bool
        Pass (H, W, 3) and not (H, W).
    arguments : dict, optional
        The function's keywords, or the class's.

    Examples
    --------
    >>> def powers(image, count=2):
    ...     return np.dstack([image**power for power in range(1, count + 1)])
    >>> lvsgls.Custom(powers, arguments={"count": 3})(np.zeros((8, 8))).shape
    (8, 8, 3)
    """

    name = "custom"
    title = "Custom"

    function: str | Callable[..., Any] | None = setting(None, "Function")
    color: bool = setting(False, "Colour")
    arguments: dict[str, Any] | None = setting(None, "Arguments")

    @classmethod
    def around(cls, function: Any, code: Any, settings: dict[str, Any]) -> Custom:
        """`color` is a setting of ours, and of the function too if that has such a parameter."""
        is_shared = "color" in keyword_defaults(code, cls.inputs)
        arguments = {key: value for key, value in settings.items() if key != "color" or is_shared}
        return cls(function, bool(settings.get("color", cls.defaults(code)["color"])), arguments or None)

    @classmethod
    def defaults(cls, code: Any) -> dict[str, Any]:
        return {"color": getattr(code, "needs_color", False) is True} | super().defaults(code)

    @property
    def needs_color(self) -> bool:
        return self.color

    def _computes_by_outside_code(self) -> bool:
        return True

    def compute(self, image: Floats) -> Floats:
        return self.instance()(image)
