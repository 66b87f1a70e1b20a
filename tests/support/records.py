"""Release records of any size, as Helm writes them, without the time that helm takes to apply them."""

import base64
import gzip
import json
from typing import Any

_APP = """---
# Source: app/templates/app.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: app-NUMBER
---
# Source: app/templates/app.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: app-NUMBER
data:
  revision: "REVISION"
  app.conf: |
    [settings]
SETTINGS---
# Source: app/templates/app.yaml
apiVersion: v1
kind: Service
metadata:
  name: app-NUMBER
spec:
  selector:
    app: app-NUMBER
  ports:
    - port: 80
---
# Source: app/templates/app.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-NUMBER
spec:
  selector:
    matchLabels:
      app: app-NUMBER
  template:
    metadata:
      labels:
        app: app-NUMBER
    spec:
      serviceAccountName: app-NUMBER
      containers:
        - name: app
          image: registry.example.com/app:REVISION
          envFrom:
            - configMapRef:
                name: app-NUMBER
          ports:
            - containerPort: 80
          resources:
            requests:
              cpu: 100m
              memory: 64Mi
"""


def apps(objects: int, revision: int = 1, settings: int = 0) -> str:
    """A valid manifest. Each app has four objects, and a config file of `settings` lines of 40 bytes."""
    lines = "".join(f"    setting-{number:06} = value-number-{number:05}\n" for number in range(settings))
    app = _APP.replace("SETTINGS", lines).replace("REVISION", str(revision))
    return "".join(app.replace("NUMBER", str(number)) for number in range(objects // 4))


def record_of(manifest: str, namespace: str, name: str = "web", revision: int = 1, status: str = "") -> dict[str, Any]:
    """By default, the Secret with which Helm begins that revision."""
    status = status or ("pending-install" if revision == 1 else "pending-upgrade")
    release = {
        "name": name,
        "namespace": namespace,
        "version": revision,
        "info": {"status": status},
        "chart": {"metadata": {"apiVersion": "v2", "name": "app", "version": "1.0.0"}},
        "manifest": manifest,
    }
    return secret_holding(gzip.compress(json.dumps(release).encode(), 6), namespace, name, revision, status)


def secret_holding(
    packed: bytes, namespace: str = "default", name: str = "web", revision: int = 1, status: str = "pending-install"
) -> dict[str, Any]:
    labels = {"owner": "helm", "status": status, "name": name, "version": str(revision)}
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "type": "helm.sh/release.v1",
        "metadata": {"name": f"sh.helm.release.v1.{name}.v{revision}", "namespace": namespace, "labels": labels},
        "data": {"release": base64.b64encode(base64.b64encode(packed)).decode()},
    }
