"""The settings of a product check, and its results."""

from typing import Literal

import msgspec

from faust_sketch.schemas.settings import Field, OperatorSettings


class VerifyProduct(OperatorSettings, frozen=True, kw_only=True):
    """Checks records which claim that A·B = C. See docs/verify-product.md."""

    id: Field
    a: Field = "a"
    b: Field = "b"
    c: Field = "c"
    precision: Literal["float64", "float32"] = "float64"

    @property
    def fields(self) -> list[str]:
        """Every field that is read."""
        return [self.id, self.a, self.b, self.c]


class Verdict(msgspec.Struct, gc=False):
    """Whether one claim holds, and whether it was checked with no tolerance."""

    id: str
    operator: str
    verified: bool
    exact: bool
