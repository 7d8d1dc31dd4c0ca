"""The shape of each measure in a result, for docs/schemas. Banks write them as plain dicts."""

from typing import Annotated

from msgspec import Meta, Struct

_Base64 = Annotated[str, Meta(extra_json_schema={"contentEncoding": "base64"})]


class Report(Struct, kw_only=True):
    """What any measure may say. A measure of your own adds the keys that its `report` gives."""

    partial: Annotated[bool, Meta(description="It was added after the window began.")] = False
    truncated: Annotated[bool, Meta(description="Items or keys were cut to fit a record.")] = False


class NumberReport(Report):
    """`count`, `sum`, `min`, `max` and `mean`. The last three are null if there was no value."""

    value: float | None


class DistinctReport(Report):
    """`distinct`, with a 95% interval. `sketch` is a DataSketches HLL, if `export` asks for it."""

    value: int
    lower: int
    upper: int
    sketch: _Base64 = ""


class Item(Struct):
    """A value, and its count or total weight with bounds."""

    item: str
    value: float
    lower: float
    upper: float


class ItemsReport(Report):
    """`top_k`, heaviest first, and `frequency`, in the order of `watch`."""

    items: list[Item]


class QuantilesReport(Report):
    """`quantiles`, by fraction. Each is null if there was no value."""

    quantiles: dict[str, float | None]
    relative_error: float


class Component(Struct):
    """A singular value with bounds, its share of the energy, and its direction."""

    value: float
    lower: float
    upper: float
    share: float
    fields: dict[str, float]
    vector: list[float]


class SvdReport(Report):
    """`low_rank` with the method `svd`."""

    count: int
    energy: float
    residual: float
    covariance_error: float
    components: list[Component]


class SampledEvent(Struct):
    """An event, and its share of the energy."""

    id: str
    share: float
    vector: list[float]


class SampledField(Struct):
    """A field, and its share of the energy."""

    field: str
    share: float


class CurReport(Report):
    """`low_rank` with the method `cur`. `u` has a row for each field, a column for each event."""

    count: int
    energy: float
    events: list[SampledEvent]
    fields: list[SampledField]
    u: list[list[float]]


class FailedReport(Report):
    """A measure whose accumulator raised."""

    error: str


SHAPES = (
    NumberReport,
    DistinctReport,
    ItemsReport,
    QuantilesReport,
    SvdReport,
    CurReport,
    FailedReport,
    Report,
)
