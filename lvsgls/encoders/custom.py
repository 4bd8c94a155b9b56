"""A user's plain function, callable class or scikit-learn transformer as an encoder."""

import inspect
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from numpy.typing import ArrayLike

from lvsgls.core.arrays import Floats
from lvsgls.core.calls import seeded
from lvsgls.core.component import Wrapper
from lvsgls.encoders.base import Encoder

_ALL = 2**62


class CustomEncoder(Wrapper, Encoder):
    """`function(descriptors, **arguments)` gives the vector.

    A class or an object with `transform` is given a list of arrays instead. If it has `fit`, that gets all the
    training images' arrays at once, with their labels, and the fitted copy is `fitted_`.
    """

    function: Any = None
    arguments: dict[str, Any] | None = None

    def uses_labels(self) -> bool:
        return hasattr(self.code("function"), "fit")

    def sample_size(self) -> int:
        return _ALL if self.uses_labels() else 0

    def sample(self, descriptors: Floats, count: int, seed: Sequence[int]) -> Floats:
        return descriptors

    def learn_from(self, samples: Sequence[Floats], labels: ArrayLike | None, seed: int) -> None:
        self.fitted_ = seeded(deepcopy(self.instance()), seed)
        takes_labels = len(inspect.signature(self.fitted_.fit).parameters) > 1
        self.fitted_.fit(list(samples), *[labels] * takes_labels)

    def encode(self, descriptors: Floats) -> Floats:
        code = self.fitted_ if hasattr(self, "fitted_") else self.instance()
        return code.transform([descriptors])[0] if hasattr(code, "transform") else code(descriptors)
