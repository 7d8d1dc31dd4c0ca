"""What the output topics have said lately, as rows of text."""

import contextlib
from collections import defaultdict, deque

import msgspec

from faust_sketch.cli.demo.invent import DISLIKES_NEWSLETTERS, KINDS, kind_of
from faust_sketch.cli.terminal import printable
from faust_sketch.schemas.aggregate import Result
from faust_sketch.schemas.classifier import Prediction

WINDOW_COLUMNS = "window", "site", "requests", "visitors", "top page", "p50/p99 ms"
MAIL_COLUMNS = "mailbox", "newsletters are", *KINDS

_WINDOWS_KEPT = 9
_VERDICTS_KEPT = 10  # of each kind of mail in each mailbox


class Board:
    """The latest windows and verdicts. Records that are not the demo's own are passed over."""

    def __init__(self) -> None:
        self._windows: dict[str, tuple[Result, list[str]]] = {}
        self._verdicts: dict[tuple[str | None, str], deque[bool]] = defaultdict(
            lambda: deque(maxlen=_VERDICTS_KEPT)
        )
        self.scored = self.model_version = 0

    def take_result(self, value: bytes) -> None:
        """Keep a window's highest revision."""
        with contextlib.suppress(msgspec.DecodeError, LookupError):
            result = msgspec.json.decode(value, type=Result)
            known = self._windows.get(result.id)
            if known is None or result.revision >= known[0].revision:
                self._windows[result.id] = result, _describe(result)
            # Ids are in the order of their windows.
            self._windows = dict(sorted(self._windows.items())[-_WINDOWS_KEPT:])

    def take_prediction(self, value: bytes) -> None:
        """Note a verdict."""
        with contextlib.suppress(msgspec.DecodeError):
            prediction = msgspec.json.decode(value, type=Prediction)
            is_spam = prediction.label is True
            self._verdicts[prediction.user, kind_of(prediction.id)].append(is_spam)
            self.scored += 1
            self.model_version = prediction.model_version

    def windows(self, final: bool) -> list[list[str]]:
        """Give the closed or the open windows, under `WINDOW_COLUMNS`."""
        return [row for result, row in self._windows.values() if result.final == final]

    def mailboxes(self) -> list[list[str]]:
        """Give the share of recent mail that was called spam, under `MAIL_COLUMNS`."""
        return [
            [mailbox, "spam" if dislikes else "wanted", *(self._share(mailbox, k) for k in KINDS)]
            for mailbox, dislikes in DISLIKES_NEWSLETTERS.items()
        ]

    def _share(self, mailbox: str, kind: str) -> str:
        verdicts = self._verdicts[mailbox, kind]
        return f"{sum(verdicts) / len(verdicts):.0%}" if verdicts else "-"


def _describe(result: Result) -> list[str]:
    measures = result.measures
    visitors, top = measures["visitors"], measures["pages"]["items"][0]
    margin = max(visitors["upper"] - visitors["value"], visitors["value"] - visitors["lower"])
    cells = [
        result.start[11:19] + ("" if result.final else " so far"),
        str(result.group["site"]),
        str(measures["requests"]["value"]),
        f"{visitors['value']} +/-{margin}" if margin else str(visitors["value"]),
        f"{top['item']} ({top['value']})",
        "/".join(f"{value:.0f}" for value in measures["latency"]["quantiles"].values()),
    ]
    return list(map(printable, cells))
