"""Prometheus with the deployed rules and Grafana's queries, over two workers and a rebalance."""

import json
import re
import subprocess
import urllib.parse
import urllib.request
from types import SimpleNamespace

import pytest
import yaml

from faust_sketch.operators.aggregate.results import group_path
from tests.agents.job import Job
from tests.cluster import ROOT, Worker, free_port
from tests.programs import program
from tests.web import shop
from tests.web.shop import GROUPS, MARKUP, USERS

DEPLOY = ROOT / "deploy"
DASHBOARD = json.loads((DEPLOY / "grafana/dashboards/faust-sketch.json").read_text())
(RULES,) = (each["rules"] for each in yaml.safe_load((DEPLOY / "alerts.yml").read_text())["groups"])
RULE_TESTS = ROOT / "tests/fixtures/alert-tests.yml"
TOTAL = 'sum(faust_sketch_result{measure="n"})'


@pytest.mark.parametrize(
    "arguments",
    [
        ("check", "rules", DEPLOY / "alerts.yml"),
        ("check", "config", "--syntax-only", DEPLOY / "prometheus.yml"),
        ("test", "rules", RULE_TESTS),
    ],
    ids=["rules", "config", "unit tests"],
)
def test_promtool_agrees(arguments):
    done = subprocess.run([program("promtool"), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_rule_is_seen_to_fire_and_to_stay_quiet():
    tests = yaml.safe_load(RULE_TESTS.read_text())["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"]]
    seen = {(case["alertname"], bool(case.get("exp_alerts"))) for case in cases}
    assert seen == {(rule["alert"], fires) for rule in RULES for fires in (True, False)}


class Prometheus(Worker):
    """The deployed configuration, with fixed targets in place of DNS, and no token."""

    def __init__(self, folder, workers):
        config = yaml.safe_load((DEPLOY / "prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config["rule_files"] = [str(DEPLOY / name) for name in config["rule_files"]]
        (job,) = config["scrape_configs"]
        targets = [{"targets": [f"127.0.0.1:{worker.port}" for worker in workers]}]
        config["scrape_configs"] = [{"job_name": job["job_name"], "static_configs": targets}]
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        port = free_port()
        options = f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"
        listen = f"--web.listen-address=127.0.0.1:{port}"
        compose = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
        own = [word for word in compose["services"]["prometheus"]["command"] if "--web." in word]
        super().__init__([program("prometheus"), *options, *own, listen], port)

    def ask(self, path, **parameters):
        text = self.get(f"/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
        return json.loads(text)["data"] if text else {}

    def series(self, query):
        return self.ask("query", query=query).get("result", [])

    def values(self, query):
        return [float(each["value"][1]) for each in self.series(query)]


def add_window(site, minute):
    """Send a window that differs in size from the others, and wait until its sum is shown."""
    rows = [row for row in shop.visits(minute) if row["user"] >= minute]
    site.hits.send(rows)
    site.sent += len(rows)
    site.job.expect(lambda: site.prometheus.values(TOTAL), [len(rows)])


@pytest.fixture(scope="module")
def site(broker, tmp_path_factory):
    program("prometheus")
    folder = tmp_path_factory.mktemp("monitoring")
    with Job(broker, folder) as job:
        hits, spam = shop.add_operators(job)
        first, second = job.launch(), SimpleNamespace(port=free_port())
        prometheus = job.enter_context(Prometheus(folder, [first, second]))
        site = SimpleNamespace(job=job, hits=hits, first=first, prometheus=prometheus, sent=0)
        shop.teach(job, spam, [first.wait_until_ready()])
        add_window(site, 0)

        command = [*first.process.args, "--port", str(second.port)]  # the last one counts
        site.second = job.enter_context(Worker(command, second.port)).wait_until_ready()
        first.wait_until_ready()
        spam.send(shop.mail(40))
        add_window(site, 1)
        yield site


def test_sums_are_right_after_a_worker_has_joined(site):
    values, expect = site.prometheus.values, site.job.expect
    expect(lambda: values("count(count by (instance) (faust_sketch_result))"), [2])

    def most_owners(metric):
        """Of any one series, at a moment when both workers' last scrapes have succeeded."""
        return values(f"max(count without (instance) ({metric})) and on () sum(up) == 2")

    expect(lambda: most_owners("faust_sketch_result"), [1])
    expect(lambda: most_owners("faust_sketch_lag_records"), [1])
    expect(lambda: values('sum(faust_sketch_records_total{operator="hits"})'), [site.sent])


def test_hostile_names_stay_label_values(site):
    def labels(name):
        return set(site.prometheus.ask(f"label/{name}/values"))

    assert labels("group") == {group_path([name]) for name in GROUPS}
    assert labels("item") == {"/0", "/1", MARKUP}
    assert "faust_sketch_forged" not in labels("__name__")


@pytest.mark.parametrize("panel", DASHBOARD["panels"], ids=lambda panel: panel["title"])
def test_every_query_of_a_panel_finds_series(site, panel):
    for target in panel["targets"]:
        query = target["expr"].replace("$__rate_interval", "1m")
        for variable in DASHBOARD["templating"]["list"]:
            query = query.replace(f"${variable['name']}", variable["allValue"])
        found = site.prometheus.wait_for(lambda: site.prometheus.series(query))  # noqa: B023
        assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= found[0]["metric"].keys()


def test_the_pickers_of_the_dashboard_have_choices(site):
    for variable in DASHBOARD["templating"]["list"]:
        metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
        assert site.prometheus.ask(f"label/{label}/values", **{"match[]": metric})


def test_the_rules_read_metrics_that_exist_and_are_quiet(site):
    exported = site.first.get("/metrics") + site.second.get("/metrics")
    read = {name for rule in RULES for name in re.findall(r"faust_sketch_\w+", rule["expr"])}
    assert read <= set(re.findall(r"^# TYPE (\w+)", exported, re.M))

    def states():
        (group,) = site.prometheus.ask("rules")["groups"]
        return [(rule["health"], rule["state"]) for rule in group["rules"]]

    site.job.expect(states, [("ok", "inactive")] * len(RULES))


def test_prometheus_does_not_share_its_answers_with_other_sites(site):
    url = f"http://127.0.0.1:{site.prometheus.port}/api/v1/query?query=up"
    request = urllib.request.Request(url, headers={"Origin": "https://example.com"})
    with urllib.request.urlopen(request, timeout=60) as response:
        assert "Access-Control-Allow-Origin" not in response.headers


def test_sums_are_right_after_a_worker_has_left(site):
    site.second.stop()
    add_window(site, 2)
    counts = 'faust_sketch_result{measure="n"}'
    site.job.expect(lambda: site.prometheus.values(counts), [USERS - 2] * len(GROUPS))
