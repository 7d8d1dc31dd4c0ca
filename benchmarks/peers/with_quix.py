"""Quix Streams' own windows with only a count and a mean, on a keyed topic, with no changelog."""

from typing import Any

from quixstreams import Application
from quixstreams.dataframe.windows import Count, Mean

from benchmarks.peers.common import PROMPT_FETCHES, Task, started


def event_time(event: dict[str, Any], *_: object) -> int:
    started()
    return event["time"]


def main(task: Task) -> None:
    app = Application(
        task.broker,
        consumer_group=task.output,
        auto_offset_reset="earliest",
        consumer_extra_config=PROMPT_FETCHES,
        state_dir=task.path,
        use_changelog_topics=False,
    )
    events = app.dataframe(app.topic(task.topic, timestamp_extractor=event_time))
    windows = events.tumbling_window(task.shape.window).agg(requests=Count(), mean=Mean("ms"))
    results = windows.final().apply(
        lambda result, key, *_: result | {"group": key.decode()}, metadata=True
    )
    results.to_topic(app.topic(task.output))
    app.run()


if __name__ == "__main__":
    main(Task.given())
