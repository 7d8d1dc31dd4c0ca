"""Sketches inside results: the base64 of a measure's settings and the dump of one slot."""

import base64
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec

from faust_sketch.algorithms.framing import Format
from faust_sketch.algorithms.sketches.accumulators import Accumulator
from faust_sketch.algorithms.sketches.single import ONLY_SLOT
from faust_sketch.errors import InputError, SettingsError, StateError
from faust_sketch.schemas.aggregate import Result
from faust_sketch.schemas.measures import Measure, load_measure
from faust_sketch.schemas.settings import suggest

_CARRIED = Format("carried sketch", b"FSAS", 1, tuple[bytes, bytes])


class Carried(NamedTuple):
    """A sketch that was taken out of a result."""

    measure: Measure
    fingerprint: str
    dump: bytes


def carry(measure: Measure, dumps: Iterable[bytes]) -> list[str]:
    """Spell dumps of one slot each so that they can be read without the pipeline."""
    settings = msgspec.json.encode(measure.table())
    return [base64.b64encode(_CARRIED.pack((settings, dump))).decode() for dump in dumps]


class Unpacker:
    """Takes sketches out of results. It never imports a class that a result names."""

    def __init__(self, custom: Iterable[type[Accumulator]] = ()) -> None:
        self._classes = {each.__qualname__: each for each in custom}
        self._known: dict[bytes, tuple[Measure, str]] = {}

    def unpack(self, result: Result, name: str) -> Carried:
        """Read the sketch of the measure with this name."""
        if not result.sketches:
            raise InputError(f"{result.id} has no sketches; set sketches = true on its aggregate")
        if name not in result.sketches:
            raise InputError(
                f"{result.id} has no measure {name!r}; {suggest(name, result.sketches)}"
            )
        if (text := result.sketches[name]) is None:
            raise InputError(
                f"the sketch of {name!r} was too large for {result.id}; "
                "leave that measure out, or give it settings that take less room"
            )
        try:
            settings, dump = _CARRIED.unpack(base64.b64decode(text))
            if settings not in self._known:
                measure = load_measure(msgspec.json.decode(settings), name, self._find_class)
                self._known[settings] = measure, measure.fingerprint()
        except SettingsError:
            raise
        except ValueError as error:
            raise StateError(
                f"the sketch of {name!r} in {result.id} is unusable: {error}"
            ) from None
        return Carried(*self._known[settings], dump)

    def _find_class(self, op: str, key: str) -> type[Accumulator]:
        if found := self._classes.get(op.partition(":")[2]):
            return found
        raise SettingsError(
            key, f"is {op}; pass that class as `custom` (--custom), if you trust it"
        )


def as_result(record: object) -> Result:
    """Check a result that is given as JSON or as its decoded form."""
    try:
        if isinstance(record, str | bytes):
            return msgspec.json.decode(record, type=Result)
        return msgspec.convert(record, Result)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not a result of an aggregate ({error}); pass only those") from None


def sketch_of(result: Mapping[str, Any] | str | bytes, measure: str) -> Any:
    """Give a result's sketch as its plain class, to ask it what the result does not say."""
    carried = Unpacker().unpack(as_result(result), measure)
    if (sketch := carried.measure.sketch()) is None:
        raise InputError(f"{measure!r} is an exact {carried.measure.op}; read it in `measures`")
    sketch.bank.absorb(ONLY_SLOT, carried.dump)
    return sketch
