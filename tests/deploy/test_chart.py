"""The Helm chart: what it renders, and its pods as processes against a Kafka with TLS and SASL."""

import json
import math
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from tagstream import Policy
from tagstream_services.cli import main
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.sites.file import read_sites
from tests.broker.secured import PASSWORD, secured_options
from tests.deploy.containers import Container, fetch, warm_cache
from tests.deploy.images import stages
from tests.deploy.tools import ALERTS, CHART, DASHBOARD, attempt, run, tool
from tests.fixtures.kafka import new_broker
from tests.fixtures.models import SAMPLE
from tests.fixtures.site import Site

OLDEST_KUBERNETES = "1.30"
SCALED = {"autoscaling": {"enabled": True}}
SECURED = {
    "kafka": {
        "topicPrefix": "qa.",
        "tls": {"caSecret": "ca"},
        "sasl": {"mechanism": "SCRAM-SHA-512", "secret": "login"},
    },
    "embedder": SCALED,
    "tagger": SCALED,
}
EVERYTHING = {
    "kafka": {"tls": {"clientSecret": "client"}, "sasl": {"mechanism": "OAUTHBEARER", "secret": "login"}},
    "store": {"url": "s3://models/qa"},
    "env": {"AWS_REGION": "eu-west-1", "TAGSTREAM_THREADS": 4},
    "envSecrets": ["s3"],
    "embedder": SCALED | {"gpus": 1, "tolerations": [{"key": "gpu", "operator": "Exists"}]},
    "tagger": {"env": {"TAGSTREAM_THREADS": 2}},
    "api": {"allowAnonymous": True},
    "trainer": {"cache": {"size": ""}, "gpus": 1, "env": {"TAGSTREAM_PRESET": "best"}},
    "monitoring": {"serviceMonitor": True, "rules": True, "dashboard": True, "labels": {"release": "watch"}},
}
LEAST = {"api": {"enabled": False}, "trainer": {"enabled": False}, "store": {"existingClaim": "mine"}}
SITES = {
    "sites": {"beer": {"tokenSecret": "beer", "adminTokenSecret": "beer-admin"}, "tea": {"topicPrefix": "t."}},
    "api": {"adminTokenSecret": "operator"},
    "tagger": SCALED,
}
SERVE = {"serve": {"enabled": True}, "sites": {"beer": {}, "tea": {}}, "api": {"adminTokenSecret": "operator"}}
INGEST = SITES | SECURED | {"ingest": {"args": ["--source", "github", "--topic", "hooks"]}}
CHOICES = {
    "default": {},
    "secured": SECURED,
    "everything": EVERYTHING,
    "least": LEAST,
    "sites": SITES,
    "serve": SERVE,
    "ingest": INGEST,
}


def template(values):
    return attempt(*tool("helm"), "template", "qa", CHART, "--values", "-", input=json.dumps(values))


def render(values):
    done = template(values)
    assert done.returncode == 0, done.stderr
    return [manifest for manifest in yaml.safe_load_all(done.stdout) if manifest]


def of_kind(manifests, kind):
    return [manifest for manifest in manifests if manifest["kind"] == kind]


def pods(manifests):
    specs = [m["spec"] for m in of_kind(manifests, "Deployment")]
    specs += [m["spec"]["jobTemplate"]["spec"] for m in of_kind(manifests, "CronJob")]
    return {spec["template"]["spec"]["containers"][0]["name"]: spec["template"]["spec"] for spec in specs}


def variables(pod):
    return {entry["name"]: entry.get("value", entry.get("valueFrom")) for entry in pod["containers"][0]["env"]}


def test_a_suspended_trainer_keeps_its_cache():
    running, suspended = (render({"trainer": {"suspend": suspend}}) for suspend in (False, True))
    assert [job["spec"]["suspend"] for job in of_kind(running + suspended, "CronJob")] == [False, True]
    assert of_kind(suspended, "PersistentVolumeClaim") == of_kind(running, "PersistentVolumeClaim") != []


@pytest.mark.parametrize("values", CHOICES.values(), ids=CHOICES)
def test_the_manifests_are_valid(values, tmp_path):
    (tmp_path / "values.json").write_text(json.dumps(values))
    run(*tool("helm"), "lint", "--strict", CHART, "--values", tmp_path / "values.json")
    manifests = render(values)
    for manifest in manifests:
        if "." not in manifest["apiVersion"]:  # KEDA's and the operator's schemas are not at hand
            kubernetes_validate.validate(manifest, OLDEST_KUBERNETES, strict=True)
    claims = {claim["metadata"]["name"] for claim in of_kind(manifests, "PersistentVolumeClaim")} | {"mine"}
    for name, pod in pods(manifests).items():
        known = {parameter.envvar for parameter in main.commands[name].params}
        assert {variable for variable in variables(pod) if variable.startswith("TAGSTREAM_")} <= known
        assert len(variables(pod)) == len(pod["containers"][0]["env"])
        assert {m["name"] for m in pod["containers"][0]["volumeMounts"]} == {v["name"] for v in pod["volumes"]}
        assert {
            v["persistentVolumeClaim"]["claimName"] for v in pod["volumes"] if "persistentVolumeClaim" in v
        } <= claims
        assert pod["securityContext"]["runAsUser"] == int(dict(stages("serve")[1])["USER"])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"kafka": {"broker": "a:9092"}}, "broker"),
        ({"kafka": {"sasl": {"mechanism": "PLAIN", "secret": "login"}}}, "credentials unencrypted"),
        ({"kafka": {"tls": {"enabled": True}, "sasl": {"mechanism": "PLAIN"}}}, "needs kafka.sasl.secret"),
        ({"api": {"tokenSecret": ""}}, "api.allowAnonymous"),
        ({"sites": {"Not/A.Name": {}}}, "Not/A.Name"),
        (SERVE | {"sites": {"beer": {"tokenSecret": "beer"}}}, "files in its folder"),
        ({"store": {"url": "/models"}}, "url"),
    ],
)
def test_mistaken_values_are_refused(values, message):
    done = template(values)
    assert done.returncode
    assert message in done.stderr


def test_the_sites_file_names_what_is_mounted_and_scaled(tmp_path):
    manifests = render(SITES)
    (written,) = of_kind(manifests, "ConfigMap")
    (tmp_path / "sites.toml").write_text(written["data"]["sites.toml"])
    beer, tea = read_sites(tmp_path / "sites.toml", Cluster("kafka:9092"), Policy(), "cpu", 1)
    assert (beer.source.store, tea.source.store) == ("/var/lib/tagstream/beer", "/var/lib/tagstream/tea")
    for name, pod in pods(manifests).items():
        mounted = {Path(mount["mountPath"]) for mount in pod["containers"][0]["volumeMounts"]}
        assert Path(variables(pod)["TAGSTREAM_SITES"]).parent in mounted
        assert ({beer.token_file.parent, beer.admin_token_file.parent} <= mounted) == (name == "api")
    (scaled,) = of_kind(manifests, "ScaledObject")
    groups = [trigger["metadata"]["consumerGroup"] for trigger in scaled["spec"]["triggers"]]
    assert groups == [site.cluster.group("tagger") for site in (beer, tea)] == ["tagstream.beer.tagger", "t.tagger"]


def test_ingest_has_its_arguments_and_no_model():
    pod = pods(render(INGEST))["ingest"]
    name, *arguments = pod["containers"][0]["args"]
    assert main.commands[name].make_context(name, arguments).params["topics"] == ("hooks",)
    assert [volume["name"] for volume in pod["volumes"]] == ["tmp", "ca", "sasl"]
    assert "ingest" not in pods(render({}))


def test_serve_is_one_pod_with_a_folder_for_each_site():
    manifests = render(SERVE)
    ((name, pod),) = pods(manifests).items()
    (container,) = pod["containers"]
    arguments = main.commands[name].make_context(name, container["args"][1:]).params
    assert (container["image"], arguments["host"]) == ("tagstream-train:0.2.0", "0.0.0.0")
    assert [str(folder) for folder in arguments["folders"]] == ["/var/lib/tagstream/beer", "/var/lib/tagstream/tea"]
    assert {"name": "store", "mountPath": "/var/lib/tagstream", "readOnly": False} in container["volumeMounts"]
    assert of_kind(manifests, "Deployment")[0]["spec"]["strategy"] == {"type": "Recreate"}


def test_gpus_scaling_and_overrides():
    manifests = render(EVERYTHING)
    found = pods(manifests)
    (embedder,), (tagger,) = found["embedder"]["containers"], found["tagger"]["containers"]
    assert (embedder["image"], tagger["image"]) == ("tagstream-cuda:0.2.0", "tagstream-serve:0.2.0")
    assert embedder["resources"]["limits"] == {"memory": "2Gi", "nvidia.com/gpu": 1}
    assert [variables(found[name])["TAGSTREAM_DEVICE"] for name in ("embedder", "tagger")] == ["cuda", "cpu"]
    assert [variables(found[name])["TAGSTREAM_THREADS"] for name in ("embedder", "tagger", "api")] == ["4", "2", "4"]
    # A number of replicas would fight KEDA at each upgrade.
    assert [deployment["spec"].get("replicas") for deployment in of_kind(manifests, "Deployment")] == [None, 1, 1]


def test_monitoring_is_shipped_whole_and_finds_every_service():
    manifests = render(EVERYTHING)
    (rules,), (dashboard,) = of_kind(manifests, "PrometheusRule"), of_kind(manifests, "ConfigMap")
    assert rules["spec"] == yaml.safe_load(ALERTS.read_text())
    assert json.loads(dashboard["data"]["tagstream.json"]) == json.loads(DASHBOARD.read_text())
    (monitor,) = of_kind(manifests, "ServiceMonitor")
    (endpoint,) = monitor["spec"]["endpoints"]
    assert [rule["targetLabel"] for rule in endpoint["relabelings"]] == ["job", "site"]
    for service, deployment in zip(of_kind(manifests, "Service"), of_kind(manifests, "Deployment"), strict=True):
        assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
        assert service["spec"]["selector"].items() <= deployment["spec"]["template"]["metadata"]["labels"].items()
        assert endpoint["port"] in [port["name"] for port in service["spec"]["ports"]]


def as_container(pod, image, secrets, claims, brokers, folder):
    (spec,) = pod["containers"]
    folder.mkdir()
    volumes = {}
    for volume in pod["volumes"]:
        if "persistentVolumeClaim" in volume:
            volumes[volume["name"]] = claims[volume["persistentVolumeClaim"]["claimName"]]
        else:
            (volumes.setdefault(volume["name"], folder / volume["name"])).mkdir()
            for key, value in secrets.get(volume.get("secret", {}).get("secretName"), {}).items():
                (folder / volume["name"] / key).write_text(value)

    def resolve(value):
        if isinstance(value, str):
            return value
        if reference := value.get("secretKeyRef"):
            return secrets[reference["name"]][reference["key"]]
        kind, resource = value["resourceFieldRef"]["resource"].split(".")
        return str(math.ceil(spec["resources"][kind][resource]))

    built = image(spec["image"].removeprefix("tagstream-").split(":")[0])
    env = {name: resolve(value) for name, value in variables(pod).items()} | {"TMPDIR": str(volumes["tmp"])}
    mounts = {mount["mountPath"]: volumes[mount["name"]] for mount in spec["volumeMounts"]}
    return Container(built, json.loads(built.final["ENTRYPOINT"]) + spec["args"], env, mounts, brokers, folder / "home")


def test_the_pods_serve_from_a_secured_kafka(image, light_model, start, tmp_path, tmp_path_factory):
    manifests, kafka = render(SECURED), tmp_path_factory.mktemp("kafka")
    specs = pods(manifests)
    with new_broker(kafka, **secured_options(kafka)) as broker:
        secrets = {
            "ca": {"ca.crt": (kafka / "ca.pem").read_text()},
            "login": {"username": "admin", "password": PASSWORD},
            "tagstream-api": {"token": "the-token"},
        }
        claims = {
            "qa-tagstream-store": tmp_path_factory.mktemp("store"),
            "qa-tagstream-cache": warm_cache(tmp_path / "c"),
        }
        brokers = {"kafka:9092": broker.addresses["SASL"]}
        running = {n: as_container(pod, image, secrets, claims, brokers, tmp_path / n) for n, pod in specs.items()}
        trainer = running.pop("trainer")
        trainer.run("models", "publish", light_model)
        trainer.run("send", "--to", "decisions", SAMPLE / "history.jsonl")
        for container in running.values():
            container.start(start)
        assert "has learnt from every question" in trainer.run()

        for name, container in running.items():
            container.service.wait_ready()
            (spec,) = specs[name]["containers"]
            ports = {port["name"]: container.ports[port["containerPort"]] for port in spec["ports"]}
            for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
                assert fetch(ports[spec[probe]["httpGet"]["port"]], spec[probe]["httpGet"]["path"])[0] == 200
            assert "tagstream_model_info{" in fetch(ports["metrics"], "/metrics")[1]

        site, question = Site(Cluster(broker.address, "qa.")), {"id": "1", "title": "My chain keeps skipping"}
        site.send("questions", question)
        assert "chain" in [tag["name"] for tag in site.answers(["1"])["1"]["tags"]]
        for token, status in (("the-token", 200), (None, 401)):
            assert fetch(running["api"].ports[8000], "/v1/suggest", question, token)[0] == status

        # KEDA must watch the groups that the workers really join, with secrets that exist.
        for scaled in of_kind(manifests, "ScaledObject"):
            watched = scaled["spec"]["triggers"][0]["metadata"]
            assert watched["consumerGroup"].startswith("qa.")
            (partitions,) = site.members(watched["consumerGroup"].removeprefix("qa.")).values()
            assert {partition.topic for partition in partitions} == {watched["topic"]}
            assert (watched["tls"], watched["sasl"]) == ("enable", "scram_sha512")
        (authentication,) = of_kind(manifests, "TriggerAuthentication")
        given = {r["parameter"]: secrets[r["name"]][r["key"]] for r in authentication["spec"]["secretTargetRef"]}
        assert given == secrets["login"] | {"ca": secrets["ca"]["ca.crt"]}

        # The root file system is read-only.
        assert [list(container.home.iterdir()) for container in (*running.values(), trainer)] == [[]] * 4
        assert [container.service.stop() for container in running.values()] == [0] * 3
