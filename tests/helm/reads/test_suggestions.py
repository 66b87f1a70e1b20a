from pathlib import Path
from typing import Any

import pytest

from chartlint.helm.chart import load
from chartlint.helm.reads.unread import unread_values
from chartlint.model.data import dotted
from chartlint.system.cache import Cache
from tests.support import cli

READ = """
    replicaCount image.tag image.pullPolicy resources serviceAccount.create controller.service.type
    controller.service.annotations controller.workers primary.storageClass primary.size
    web.nodeSelector job.nodeSelector persistence.size promNodeExporter.on
"""
FILES = {
    "templates/a.yaml": "".join(f"{{{{ .Values.{path} }}}}" for path in READ.split())
    + "{{ range .Values.hosts }}{{ .host }}{{ end }}",
    "values.yaml": "resources: {limits: {cpu: 1}}\nreplicaCount: 1",
}


@pytest.mark.parametrize(
    ("given", "path", "meant"),
    [
        ({"resoruces": {"limits": {}}}, "resoruces", "resources"),
        ({"image": {"pull_policy": "Always"}}, "image.pull_policy", "image.pullPolicy"),
        ({"Image": {"tag": "1"}}, "Image", "image"),
        ({"hosts": [{"hots": "a"}]}, "hosts[0].hots", "hosts[0].host"),
        ({"image.tag": "1"}, "image.tag", "image.tag"),
        ({"service": {"type": "ClusterIP"}}, "service", "controller.service"),
        ({"limits": {"cpu": 2}}, "limits", "resources.limits"),
        ({"controller": {"replicaCount": 2}}, "controller.replicaCount", "replicaCount"),
        ({"values": {"replicaCount": 2, "image": {}}}, "values", ""),
        ({"image": {"workers": 2}}, "image.workers", "controller.workers"),
        ({"replicas": 2}, "replicas", "replicaCount"),
        ({"imageTag": "1"}, "imageTag", "image.tag"),
        ({"serviceAccount": {"enabled": True}}, "serviceAccount.enabled", "serviceAccount.create"),
        ({"master": {"storageClass": "a", "size": 1}}, "master", "primary"),
        ({"persistentVolume": {"size": 1}}, "persistentVolume", "persistence"),
        ({"nodeExporter": {"on": True}}, "nodeExporter", "promNodeExporter"),
        ({"service": {"port": 80}}, "service", None),  # it would not be read there either
        ({"imag": "nginx"}, "imag", None),  # image is a map
        ({"replicas": 2, "replicaCount": 2}, "replicas", None),
        ({"colour": "red"}, "colour", None),
    ],
)
def test_the_key_that_was_meant(tmp_path: Path, given: dict[str, Any], path: str, meant: str | None) -> None:
    chart = load(cli.write(tmp_path, cli.chart(FILES)), "web", tmp_path)
    [found] = unread_values(chart, given, Cache())
    assert (dotted(found.path), None if found.meant is None else dotted(found.meant)) == (path, meant)


def test_keys_that_fit_equally_are_all_given(tmp_path: Path) -> None:
    chart = load(cli.write(tmp_path, cli.chart(FILES)), "web", tmp_path)
    [found] = unread_values(chart, {"nodeSelector": {"a": "b"}}, Cache())
    assert (found.meant, found.candidates) == (None, (("job", "nodeSelector"), ("web", "nodeSelector")))
