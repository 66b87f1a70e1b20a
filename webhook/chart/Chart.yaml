apiVersion: v2
name: chartlint
description: An admission webhook that refuses HelmReleases and Helm upgrades that would fail
version: 0.2.0
appVersion: "0.2.0"
kubeVersion: ">=1.23.0-0"
