"""Runs the real command in a fork of a process that has imported it, since importing is half of a small run."""

import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

_PRELOADED = (
    "chartlint.cli.main",
    "chartlint.cli.check",
    "chartlint.cli.cluster",
    "chartlint.cli.diff",
    "chartlint.cli.render",
    "chartlint.config.load",
    "chartlint.helm.loopback",
    "chartlint.helm.reads.unread",
    "chartlint.helm.schema",
    "chartlint.helm.tracing.tracer",
    "chartlint.live.audit",
    "chartlint.report.json",
    "chartlint.workspace.base.history",
    "chartlint.workspace.loaders.chart.defaults",
    "chartlint.workspace.loaders.flux.cluster_set",
    "concurrent.futures.process",
)
# These read only chartlint's own files, and keep the result.
_READ_ONCE = {
    "chartlint.checks": "built_in_rules",
    "chartlint.flux.consumers": "known_consumers",
    "chartlint.flux.urls": "all_retired",
    "chartlint.flux.schemas": "_rows",
    "chartlint.flux.versions": "apis",
    "chartlint.kube.apis": "_table",
    "chartlint.kube.rbac.builtin": "_table",
    "chartlint.kube.schemas": "_table",
    "chartlint.system.cache": "_own_code",
}
_servers = threading.local()


def run(root: Path, arguments: Sequence[str | Path], stdin: bytes, seconds: int) -> tuple[int, bytes, bytes]:
    """The exit code, standard output and standard error. The server ends when this process closes its input."""
    if not hasattr(_servers, "own"):
        _servers.own = subprocess.Popen([sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with tempfile.TemporaryDirectory() as directory:
        streams = [Path(directory, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_bytes(stdin)
        job = [str(root.absolute()), list(map(str, arguments)), dict(os.environ), list(map(str, streams)), seconds]
        _servers.own.stdin.write(json.dumps(job).encode() + b"\n")
        _servers.own.stdin.flush()
        code = int(_servers.own.stdout.readline())
        return code, streams[1].read_bytes(), streams[2].read_bytes()


def _serve() -> None:
    command, *_ = map(import_module, _PRELOADED)
    for module, function in _READ_ONCE.items():
        getattr(import_module(module), function)()
    gc.freeze()
    for line in os.fdopen(os.dup(0)):
        if child := os.fork():
            os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
            continue
        root, sys.argv[1:], environment, streams, seconds = json.loads(line)
        signal.alarm(seconds)
        os.chdir(root)
        os.environ.clear()
        os.environ.update(environment)
        for number, path in enumerate(streams):
            os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
        command.main()  # it always exits


if __name__ == "__main__":
    _serve()
