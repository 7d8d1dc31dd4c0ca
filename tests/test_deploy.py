"""The compose file's own commands and settings, run on loopback with no containers."""

import contextlib
import json
import os
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
import yaml
from confluent_kafka.admin import AdminClient

from tests.cluster import ROOT, Kafka, Worker, free_port

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
(SCRAPE,) = yaml.safe_load((ROOT / "deploy/prometheus.yml").read_text())["scrape_configs"]
(DISCOVERY,) = SCRAPE["dns_sd_configs"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()


class Host:
    """Stands in for the containers' names, ports and paths."""

    def __init__(self, folder):
        copied = re.findall(r"^COPY (\S+\.toml) (\S+)$", DOCKERFILE, re.M)
        self._swaps = {target: str(ROOT / source) for source, target in copied} | {
            "/run/faust-sketch": str(folder),
            "/var/lib/kafka/data": str(folder / "kafka"),
            "19092": str(free_port()),
            "9092": str(free_port()),
            "9093": str(free_port()),
            "0.0.0.0": "127.0.0.1",
            "kafka:": "127.0.0.1:",
        }

    def local(self, text, port=None):
        swaps = self._swaps | {str(DISCOVERY["port"]): str(port)}
        return re.sub("|".join(map(re.escape, swaps)), lambda match: swaps[match[0]], str(text))

    def process(self, name, port=None, command=None):
        """Arguments for `subprocess` that do what a service's container would."""
        service = SERVICES[name]
        entrypoint = yaml.safe_load(re.search(r"^ENTRYPOINT (.*)", DOCKERFILE, re.M)[1])
        command = command or service.get("entrypoint", entrypoint) + service["command"]
        env = {key: self.local(value) for key, value in service.get("environment", {}).items()}
        env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return [self.local(word, port) for word in command], os.environ | env


def scrape(worker, token):
    headers = {"Authorization": f"Bearer {token}"}
    request = urllib.request.Request(f"http://127.0.0.1:{worker.port}/metrics", headers=headers)
    with urllib.request.urlopen(request, timeout=30) as response:
        return response.read().decode()


def test_ports_are_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert ports
    assert all(port.startswith("127.0.0.1:") for port in ports)


def test_the_image_is_of_the_kafka_that_the_tests_run():
    version = SERVICES["kafka"]["image"].removeprefix("apache/kafka:")
    assert f"<version>{version}</version>" in (ROOT / "scripts/kafka-pom.xml").read_text()


def test_workers_and_prometheus_share_the_volume_that_gets_the_token():
    (written,) = SERVICES["token"]["volumes"]
    for name in (*DISCOVERY["names"], "prometheus"):
        assert f"{written}:ro" in SERVICES[name]["volumes"]
        assert SERVICES[name]["depends_on"]["token"]["condition"].endswith("successfully")


def mounted(service, path):
    """Find what a container sees at a path in the checkout."""
    for volume in SERVICES[service]["volumes"]:
        source, target, *_ = volume.split(":")
        if Path(path).is_relative_to(target):
            return ROOT / source / Path(path).relative_to(target)
    raise LookupError(path)


def test_prometheus_and_grafana_find_their_files_and_each_other():
    (rules,) = yaml.safe_load((ROOT / "deploy/prometheus.yml").read_text())["rule_files"]
    assert mounted("prometheus", f"/etc/prometheus/{rules}").is_file()

    def provisioned(kind, key):
        (file,) = mounted("grafana", f"/etc/grafana/provisioning/{kind}").iterdir()
        (entry,) = yaml.safe_load(file.read_text())[key]
        return entry

    source = provisioned("datasources", "datasources")
    assert source["url"] == f"http://prometheus:{SERVICES['prometheus']['ports'][0].split(':')[2]}"
    (file,) = mounted(
        "grafana", provisioned("dashboards", "providers")["options"]["path"]
    ).iterdir()
    home = SERVICES["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert file == mounted("grafana", home)
    panels = json.loads(file.read_text())["panels"]
    assert {panel["datasource"]["uid"] for panel in panels} == {source["uid"]}


def test_grafana_has_no_account_that_can_change_anything():
    settings = SERVICES["grafana"]["environment"]
    assert settings["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"] == "true"
    assert settings["GF_AUTH_ANONYMOUS_ORG_ROLE"] == "Viewer"
    assert not any("PASSWORD" in name for name in settings)


@pytest.mark.usefixtures("kafka_tools")
@pytest.mark.timeout(900)
def test_the_services_work_together(tmp_path):
    host = Host(tmp_path)
    settings = [
        f"{key.removeprefix('KAFKA_').lower().replace('_', '.')}={host.local(value)}"
        for key, value in SERVICES["kafka"]["environment"].items()
    ]
    tokens = set()
    for _ in range(2):
        command, env = host.process("token")
        subprocess.run(command, env=env, check=True)
        tokens.add(
            Path(host.local(SCRAPE["authorization"]["credentials_file"])).read_text().strip()
        )
    (token,) = tokens  # a second `up` keeps it
    assert len(token) >= 32

    def start(name):
        port = free_port()
        command, env = host.process(name, port)
        return running.enter_context(Worker(command, port, env=env))

    with contextlib.ExitStack() as running:
        kafka = Kafka(*settings)
        kafka.address = host.local("kafka:19092")
        running.enter_context(kafka)
        traffic = start("traffic")
        workers = [start("worker") for _ in range(SERVICES["worker"]["deploy"]["replicas"])]

        def is_exported(pattern, worker):
            return re.search(f"^faust_sketch_{pattern} [1-9]", scrape(worker, token), re.M)

        for worker in workers:
            worker.wait_until_ready()
        for worker in workers:
            for operator in ("traffic", "spam"):
                pattern = f'records_total{{operator="{operator}",outcome="processed"}}'
                worker.wait_for(lambda: is_exported(pattern, worker))  # noqa: B023
            check = SERVICES["worker"]["healthcheck"]["test"][1:]
            command, env = host.process("worker", worker.port, check)
            worker.wait_for(lambda: subprocess.run(command, env=env).returncode == 0)  # noqa: B023
            with pytest.raises(urllib.request.HTTPError, match="401"):
                scrape(worker, "guess")
        windows = 'results_total{operator="traffic"}'
        traffic.wait_for(lambda: any(is_exported(windows, worker) for worker in workers))

        published = host.local(SERVICES["kafka"]["ports"][0].rsplit(":", 1)[0])
        outside = AdminClient({"bootstrap.servers": published})
        assert len(outside.list_topics(timeout=30).topics["demo.requests"].partitions) == 4
        for service in (traffic, *workers):
            service.stop()
