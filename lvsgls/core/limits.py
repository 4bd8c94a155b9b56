"""Limits that several parts share: on the length of a list, and on what one image may be turned into."""

from collections.abc import Sized
from math import prod
from typing import Annotated

from lvsgls.core.errors import LvsglsError
from lvsgls.core.settings import Between

LARGEST_ARRAY = 10**9  # values, which take 4 GB


class Items(Between):
    """Bounds on the length of an `Annotated` list."""

    def admits(self, value: Sized) -> bool:  # type: ignore[override]
        return super().admits(len(value))

    def __str__(self) -> str:
        return f"(at most {self.high:,} items)"


Grid = Annotated[int, Between(1, 256)]
ContrastFloor = Annotated[float, Between(0, 10**6)]
Weight = Annotated[float, Between(0, 1000)]
SCALES = Items(1, 16)


def check_array_size(*shape: int, remedy: str) -> None:
    """Refuse one image's array before it is allocated. Each setting may be within its limit, and the product not."""
    if (size := prod(map(int, shape))) > LARGEST_ARRAY:
        raise LvsglsError(
            f"One image would need {size:,} values at once, and the limit is {LARGEST_ARRAY:,}. {remedy}"
        )
