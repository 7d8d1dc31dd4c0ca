"""Roll results up through the sketches that they carry: hours into a day, groups into a total."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec

from faust_sketch.algorithms.sketches.accumulators import Accumulator
from faust_sketch.algorithms.sketches.single import ONLY_SLOT
from faust_sketch.errors import InputError, SettingsError
from faust_sketch.operators.aggregate.carried import Unpacker, as_result, carry
from faust_sketch.operators.aggregate.results import result_id
from faust_sketch.schemas.aggregate import Result
from faust_sketch.schemas.settings import Duration, convert, suggest
from faust_sketch.schemas.times import NEVER, from_iso, parse_duration, to_iso


class _Part(NamedTuple):
    start: int
    end: int
    result: Result


def merge(
    results: Iterable[Mapping[str, Any] | str | bytes | Result],
    *,
    window: str | None = None,
    group_by: Sequence[str] | None = None,
    measures: Sequence[str] | None = None,
    custom: Iterable[type[Accumulator]] = (),
) -> list[dict[str, Any]]:
    """Merge each operator's results into longer windows, fewer groups, or both.

    `window` is a duration, aligned to the epoch, or "all"; `group_by` lists the fields to keep.
    What is left out stays as it is. Only each id's highest revision counts, and whatever would
    count a record twice is refused. `custom` has the classes of any measures of your own.
    """
    length = (
        None if window in (None, "all") else parse_duration(convert("window", window, Duration))
    )
    if length == 0:
        raise SettingsError("window", 'cannot be zero; write a duration such as "1d", or "all"')
    for key, names in ("group_by", group_by), ("measures", measures):
        if isinstance(names, str):
            raise SettingsError(key, f"expected a list; write [{names!r}]")
    unpacker = Unpacker(custom)
    merged = []
    for prefix, parts in sorted(_latest_by_operator(results).items()):
        fields = _kept_fields(parts, group_by)
        whole = min(part.start for part in parts), max(part.end for part in parts)
        targets = defaultdict(list)
        for part in parts:
            span = whole if window == "all" else _span_of(part, length)
            targets[span, tuple(part.result.group[name] or "" for name in fields)].append(part)
        for ((start, end), values), members in sorted(targets.items()):
            sources = _without_overlap(members)
            total = Result(
                id=result_id(prefix, to_iso(start), to_iso(end), values),
                operator=sources[0].operator,
                group={name: value or None for name, value in zip(fields, values, strict=True)},
                start=to_iso(start),
                end=to_iso(end),
                final=all(source.final for source in sources),
                revision=sum(source.revision for source in sources),
                measures={},
                sketches={},
            )
            named = dict.fromkeys(name for source in sources for name in source.measures)
            for name in measures or named:
                if name in named:
                    _merge_measure(name, sources, total, unpacker)
            merged.append(total)
    found = {name for total in merged for name in total.measures}
    if merged and (missing := [name for name in measures or () if name not in found]):
        raise SettingsError("measures", f"no result has {missing[0]!r}; name one that they have")
    builtins: list[dict[str, Any]] = msgspec.to_builtins(merged)
    return builtins


def _latest_by_operator(records: Iterable[object]) -> dict[str, list[_Part]]:
    latest: dict[str, Result] = {}
    for result in map(as_result, records):
        other = latest.setdefault(result.id, result)
        if (result.revision, result.final) > (other.revision, other.final):
            latest[result.id] = result
        elif (
            result.revision == other.revision and result.final and result.measures != other.measures
        ):
            raise InputError(
                f"two different results are revision {result.revision} of {result.id}, as from "
                "separate replays; replay their files together, or keep one"
            )
    operators = defaultdict(list)
    for result in latest.values():
        start, end = from_iso(result.start, UTC), from_iso(result.end, UTC)
        if not NEVER < start < end:
            raise InputError(f"{result.id} has no usable start and end; pass it as it was written")
        operators["/".join(result.id.split("/")[:2])].append(_Part(start, end, result))
    return operators


def _kept_fields(parts: list[_Part], group_by: Sequence[str] | None) -> list[str]:
    first = parts[0].result
    for _, _, result in parts:
        if result.group.keys() != first.group.keys():
            raise InputError(
                f"{first.id} and {result.id} are grouped by different fields, so they may hold "
                "the same records; merge one kind at a time"
            )
    for name in group_by or ():
        if name not in first.group:
            offer = suggest(name, first.group) if first.group else "they have no groups"
            raise SettingsError("group_by", f"{first.operator} has no field {name!r}; {offer}")
    return [name for name in first.group if group_by is None or name in group_by]


def _span_of(part: _Part, length: int | None) -> tuple[int, int]:
    if length is None:
        return part.start, part.end
    start = part.start // length * length
    if part.end > start + length:
        raise InputError(
            f"{part.result.id} lies across two of the new windows; choose a multiple of its "
            "length, and of hopping windows pass only ones that do not overlap"
        )
    return start, start + length


def _without_overlap(parts: list[_Part]) -> list[Result]:
    """Order results by time and group, so that a merge does not depend on the input's order."""
    parts = sorted(parts, key=lambda part: (part.start, part.result.id))
    by_group = defaultdict(list)
    for part in parts:
        by_group[frozenset(part.result.group.items())].append(part)
    for earlier, later in (pair for each in by_group.values() for pair in pairwise(each)):
        if later.start < earlier.end:
            raise InputError(
                f"{earlier.result.id} and {later.result.id} overlap, so records would count "
                "twice; pass only windows that do not overlap"
            )
    return [part.result for part in parts]


def _merge_measure(name: str, sources: list[Result], total: Result, unpacker: Unpacker) -> None:
    having = [source for source in sources if name in source.measures]
    newest = unpacker.unpack(having[-1], name)
    bank = newest.measure.bank()
    for source in having:
        carried = unpacker.unpack(source, name)
        if carried.fingerprint != newest.fingerprint:
            raise InputError(
                f"{name!r} is {carried.fingerprint} in {source.id} but {newest.fingerprint} in "
                f"{having[-1].id}; merge only equal settings, or leave that measure out"
            )
        bank.absorb(ONLY_SLOT, carried.dump)
    (total.measures[name],) = bank.report(ONLY_SLOT)
    if len(having) < len(sources) or any(each.measures[name].get("partial") for each in having):
        total.measures[name]["partial"] = True
    (total.sketches[name],) = carry(newest.measure, [bank.dump(ONLY_SLOT)])
