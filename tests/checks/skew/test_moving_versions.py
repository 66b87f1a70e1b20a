"""Whether an object can move to a newer apiVersion, and which values reach a line."""

from typing import Any

import pytest

from benchmarks.rejections import sound_objects, with_value
from chartlint.analysis.guards import switches_to_reach
from chartlint.analysis.kubernetes_versions import bump
from chartlint.kube.validation.objects import is_valid_as
from tests.support.objects import release_of

A_OFF = {("a", "off"): True}


@pytest.mark.parametrize(
    ("template", "switches"),
    [
        ("{{- if and .Values.a.off $.Values.b.off .Values.a.on }}HERE", {("a", "off"): True, ("b", "off"): True}),
        ("{{ if and (not .Values.a.on) .Values.a.off }}HERE", {("a", "on"): False, ("a", "off"): True}),
        ("{{ if .Values.a.on }}{{ else if .Values.a.off }}HERE", {("a", "on"): False, ("a", "off"): True}),
        ("{{ if .Values.a.off }}{{ range .x }}{{ end }}{{ end }}HERE", {}),
        ("{{/* {{ if .Values.a.off }} */}}{{ if .Values.a.text }}HERE", {}),
        ("{{ if or .Values.a.enabled .Values.none.enabled }}HERE", {("a", "enabled"): True}),
        ("{{ with .Values.a }}{{ if .off }}HERE", {("a", "off"): True}),
        ("{{ with .Values.a }}{{ end }}{{ with .Chart }}{{ if .off }}HERE", {}),
        ("{{ $a := .Values.a | default dict }}{{ $root := . }}{{ if and $a.off $root.Values.a.on }}HERE", A_OFF),
        ("{{ range $name, $item := .Values }}{{ if $item.off }}HERE", A_OFF),
        ('{{ if and ((.Values.a).off) (index .Values "b" "off") }}HERE', A_OFF | {("b", "off"): True}),
        ("{{ if eq .Values.a.on false }}HERE", {("a", "on"): False}),
        ('{{ if include "wanted" . }}HERE', A_OFF),
        ("{{ end }}{{ else }}{{ endless }}{{ if . }}HERE", {}),
    ],
)
def test_the_switches_that_hold_a_line_back(template: str, switches: dict[Any, bool]) -> None:
    values = {"a": {"on": True, "off": False, "text": ""}, "b": {"off": False}}
    helpers = {"wanted": '{{- if .Values.a.off }}{{ include "wanted" . }}{{ end }}'}

    assert switches_to_reach(template, template.index("HERE"), values, helpers) == switches


def test_whether_an_object_can_change_its_version_alone() -> None:
    def ingress(backend: dict[str, Any]) -> dict[str, Any]:
        return {"kind": "Ingress", "metadata": {"name": "a"}, "spec": backend}

    budget = next(sound_object for sound_object in sound_objects(24) if sound_object["apiVersion"] == "policy/v1beta1")
    deployment = next(sound_object for sound_object in sound_objects(34) if sound_object["kind"] == "Deployment")

    assert is_valid_as(budget, "policy/v1", 34)
    assert not is_valid_as(budget, "policy/v1", 20)
    assert is_valid_as(deployment, "apps/v1", 34)
    assert not is_valid_as(with_value(deployment, ("spec", "selector"), None), "apps/v1", 34)
    assert not is_valid_as(ingress({"backend": {"serviceName": "a", "servicePort": 80}}), "networking.k8s.io/v1", 34)


@pytest.mark.parametrize(("version", "is_offered"), [("v2beta2", True), ("v2beta1", False)])
def test_an_autoscaler_moves_only_where_its_metrics_keep_their_shape(version: str, is_offered: bool) -> None:
    spec = "{maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}"
    text = f"{{apiVersion: autoscaling/{version}, kind: HorizontalPodAutoscaler, metadata: {{name: a}}, spec: {spec}}}"

    assert bool(bump(release_of(text).resources[0], 34)) == is_offered
