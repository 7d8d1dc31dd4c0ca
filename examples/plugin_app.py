"""A Faust app with agents and a table of its own, and windowed sketches beside them.

    cd examples
    FAUST_SKETCH_BROKER=127.0.0.1:9092 faust -A plugin_app worker

Write clicks such as {"user": "ann", "page": "/pricing"} to `shop.clicks`. Each minute's results go
to `shop.traffic` and are printed. Metrics are at http://127.0.0.1:7066/metrics.
"""

import os

import faust

import faust_sketch
from faust_sketch import Aggregate, Count, Distinct

NAME = os.environ.get("APP_NAME", "shop")
BROKER = os.environ.get("FAUST_SKETCH_BROKER", "127.0.0.1:9092")

app = faust.App(
    NAME,
    broker=f"kafka://{BROKER}",
    web_bind="127.0.0.1",  # Faust's own server would listen on every address
    topic_partitions=1,  # a table needs as many as the topic that feeds it
)
clicks = app.topic(f"{NAME}.clicks")
traffic = app.topic(f"{NAME}.traffic", internal=True, partitions=2)
last_page = app.Table("last_page")


@app.agent(clicks)
async def remember(stream):
    async for click in stream:
        last_page[click["user"]] = click["page"]


@app.agent(traffic)
async def report(results):
    async for result in results:
        if result["final"]:
            visitors = result["measures"]["visitors"]["value"]
            print(f"{result['start']} {result['group']['page']} had {visitors} visitors")


faust_sketch.attach(
    app,
    {
        "by_page": Aggregate(
            topic=f"{NAME}.clicks",
            output=f"{NAME}.traffic",
            group_by=["page"],
            window="1m",
            idle="2s",
            measures={"clicks": Count(), "visitors": Distinct(field="user")},
        )
    },
)
