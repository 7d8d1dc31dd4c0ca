"""Queries about one classifier, answered from this worker's copy of the model."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
import numpy as np
from aiohttp import web

from faust_sketch.errors import InputError
from faust_sketch.operators.classifier import ClassifierOperator
from faust_sketch.schemas.times import to_iso
from faust_sketch.web.answers import Refusal, answer
from faust_sketch.web.newest import NewestVerdicts
from faust_sketch.web.watch import Watch

_LARGEST_TRIAL = 1_000_000
_MOST_POINTS = 40
_FEWEST_IN_A_POINT = 50


class ClassifierQueries:
    """None of them writes anything or changes the model."""

    def __init__(
        self, operator: ClassifierOperator, has_model: Callable[[], bool], watch: Watch
    ) -> None:
        self._operator, self._has_model, self._watch = operator, has_model, watch

    def routes(self) -> list[web.RouteDef]:
        """Route `/api/<operator>/...`."""
        base = f"/api/{self._operator.name}"
        return [
            web.get(f"{base}/model", self._model),
            web.get(f"{base}/verdicts", self._verdicts),
            web.post(f"{base}/try", self._try),
        ]

    async def _model(self, _: web.Request) -> web.Response:
        require_model(self._has_model)
        gauges = self._operator.model_gauges()
        return answer({gauge.name.removeprefix("model_"): gauge.value for gauge in gauges})

    async def _verdicts(self, _: web.Request) -> web.Response:
        name, topic = self._operator.name, self._operator.settings.output
        view = await self._watch.view(name, partial(NewestVerdicts, topic, name))
        verdicts = [(time, label is True) for time, label in view.by_time()]
        classes = Counter(label for _, label in view.by_time() if isinstance(label, str))
        return answer(
            {
                "scored": len(verdicts),
                "flagged": sum(flagged for _, flagged in verdicts),
                "classes": dict(classes.most_common()),
                "over_time": _over_time(verdicts),
                "cut": [f"only the newest {len(verdicts)} are counted; consume {topic} for all"]
                * view.is_cut,
            }
        )

    async def _try(self, request: web.Request) -> web.Response:
        require_model(self._has_model)
        try:
            body = await request.clone(client_max_size=_LARGEST_TRIAL).read()
            message = msgspec.json.decode(body, type=dict[str, Any])
        except web.HTTPRequestEntityTooLarge:
            raise Refusal(413, f"the message is over {_LARGEST_TRIAL} bytes; shorten it") from None
        except (ValueError, RecursionError):
            raise InputError("the body is not a JSON object; send one message") from None
        model = self._operator.model
        verdict = msgspec.structs.asdict(model.score(message))
        return answer(verdict | {"explanation": model.explain(message)})


def require_model(has_model: Callable[[], bool]) -> None:
    """Refuse to answer from a copy that is not up to date yet."""
    if not has_model():
        raise Refusal(503, "this worker is still loading the model; ask again or elsewhere")


def _over_time(verdicts: list[tuple[int, bool]]) -> list[dict[str, Any]]:
    """Cut verdicts into equal runs, so that each share is as steady as the others."""
    if not verdicts:
        return []
    points = min(max(len(verdicts) // _FEWEST_IN_A_POINT, 1), _MOST_POINTS)
    return [
        {"time": to_iso(int(run[-1, 0])), "scored": len(run), "flagged": int(run[:, 1].sum())}
        for run in np.array_split(np.array(verdicts), points)
    ]
