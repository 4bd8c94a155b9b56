"""Jobs as bytes for other processes, with the user's objects that they hold."""

import io
import sys
import threading
from contextlib import ExitStack, suppress
from typing import Any

import cloudpickle

from lvsgls.core.errors import LvsglsError
from lvsgls.core.sources import is_installed

_LOCKS = {type(make()): make for make in (threading.Lock, threading.RLock)}


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A part that guards itself against our threads gets a new lock."""
        return (_LOCKS[type(value)], ()) if type(value) in _LOCKS else super().reducer_override(value)


def _dumps(value: Any) -> bytes:
    _Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def pickled(value: Any, modules: list[str]) -> bytes:
    """The code of `modules` goes as it is in memory, which its files may no longer match, or else by its name."""
    with suppress(Exception), ExitStack() as registered:  # objects refuse to be pickled in many ways
        for module in set(modules) - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[module])
            registered.callback(cloudpickle.unregister_pickle_by_value, sys.modules[module])
        return _dumps(value)
    try:
        return _dumps(value)
    except Exception as error:
        raise LvsglsError(
            f"A part or a callback cannot be sent to another process: {error}. "
            "Name it as file.py:name, or run without a launcher."
        ) from error


def users_modules() -> list[str]:
    """Not packages, for they would bring their compiled modules along."""
    spaces = {name: getattr(module, "__dict__", {}) for name, module in sys.modules.copy().items()}
    return [
        name
        for name, space in spaces.items()
        if space.get("__name__") == name != "__main__"
        and "__path__" not in space
        and str(file := space.get("__file__")).endswith(".py")
        and not is_installed(file)
    ]
