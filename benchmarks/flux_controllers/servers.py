"""One loopback server that is a tree's Git repository, Helm repository and OCI registry."""

import gzip
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from chartlint.documents.reader import read_one
from tests.support import cli
from tests.support.chart_servers import Call, Reply, Server, files_of, run
from tests.support.fake_registry import CHART, FakeRegistry

# The address of a source, in block or flow style.
_URL = re.compile(r"""(?P<lead>^ *|[{,] *)"?url"?: *["']?(?P<url>(?:https?|ssh|oci)://[^\s,}"']+)["']?""", re.M)
_SOURCE = re.compile(r'\bkind"?: "?(GitRepository|HelmRepository|OCIRepository)(?:",)?\n')


class SourceServer(Server):
    """Every GitRepository gets the tree itself. The charts are those of the tree's `--chart-mirror`."""

    def __init__(self, directory: Path) -> None:
        super().__init__(self._answer)
        self._git, self._charts, self._registry = directory / "git", directory / "charts", FakeRegistry()
        self._charts.mkdir()
        self.git_url = f"{self.url}/git"
        self.commit = ""

    def publish(self, files: Mapping[str, str], mirror: str, charts: Mapping[str, str]) -> Mapping[str, str]:
        """Commits the files, with their sources pointed at this server. Gives them as they were committed.

        Each of `charts` that the mirror lacks is published in that version, with no template.
        """
        local = {name: "\n---".join(map(self._pointed_here, text.split("\n---"))) for name, text in files.items()}
        old = cli.git(self._git, "ls-files").splitlines() if self._git.exists() else []
        self.commit = cli.commit(self._git, dict.fromkeys(old) | {name: text.encode() for name, text in local.items()})
        cli.git(self._git, "branch", "--force", "master")
        mirrored = list((self._git / mirror).glob("*/Chart.yaml")) if mirror else []
        names = {read_one(chart.read_text()).value["name"] for chart in mirrored}
        for chart in (*mirrored, *(self._empty_chart(name, charts[name]) for name in charts.keys() - names)):
            run("helm", "package", chart.parent, "--destination", self._charts)
        run("helm", "repo", "index", self._charts)
        for archive in self._charts.glob("*.tgz"):
            name, _, version = re.split(r"(-)(?=v?\d+\.\d)", archive.stem, maxsplit=1)
            self._registry.push(f"charts/{name}", version.replace("+", "_"), [(CHART, archive.read_bytes())])
        return local

    def _empty_chart(self, name: str, version: str) -> Path:
        file = self._charts.with_name("empty") / name / "Chart.yaml"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"apiVersion: v2\nname: {file.parent.name}\nversion: {version}\n")
        return file

    def _pointed_here(self, document: str) -> str:
        kind = _SOURCE.search(document)

        def here(found: re.Match[str]) -> str:
            if not found["url"].startswith("oci:"):
                url = self.git_url if kind and kind[1] == "GitRepository" else self.url
                return f'{found["lead"]}"url": "{url}"'
            name = f"/{found['url'].rpartition('/')[2]}" if kind and kind[1] == "OCIRepository" else ""
            separator = ", " if found["lead"].strip() else f"\n{found['lead']}"
            return f"{found['lead']}url: oci://{self.authority}/charts{name}{separator}insecure: true"

        return _URL.sub(here, document) if kind else document

    def _answer(self, call: Call) -> Reply:
        if call.path.startswith("/v2/"):
            return self._registry.answer(call)
        if not call.path.startswith("/git/"):
            return files_of(self._charts)(call)
        # Git's smart HTTP protocol: first the references, then a pack.
        command = ["git", "upload-pack", "--stateless-rpc", str(self._git)]
        if call.path.endswith("/info/refs"):
            body = b"001e# service=git-upload-pack\n0000" + subprocess.check_output([*command, "--advertise-refs"])
            return Reply(body=body, headers={"Content-Type": "application/x-git-upload-pack-advertisement"})
        request = gzip.decompress(call.body) if call.headers.get("Content-Encoding") == "gzip" else call.body
        pack = subprocess.run(command, input=request, capture_output=True).stdout
        return Reply(body=pack, headers={"Content-Type": "application/x-git-upload-pack-result"})
