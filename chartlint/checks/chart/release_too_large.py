"""A release that does not fit into the Secret in which Helm records it."""

import base64
import json
import zlib
from collections.abc import Iterator

from chartlint.deployers import deployer_of
from chartlint.kube.validation.storage import MOST_BYTES
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import ChartField
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import ResourceClass
from chartlint.model.rule import Problem, rule

# The size is an estimate: it counts the objects but not their text, and its gzip is not Helm's.
_CERTAIN, _LIKELY = 1.05, 0.9
_RECORDED_AS_DATA = ("Chart.yaml", "Chart.lock", "values.yaml")
_STEP = 2**16
_OBJECTS = "the rendered objects"


@rule("chart/release-too-large", needs={Requirement.CHART, Requirement.RENDER})
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    if not (release.rendered and deployer_of(release).runs_helm):
        return
    parts = _parts(release)
    if _surely_fits(parts) or (size := _stored_size(parts, 9)) <= MOST_BYTES * _LIKELY:
        return
    shares = {name: _stored_size({name: part}, 1) for name, part in parts.items()}
    largest = max(shares, key=lambda name: shares[name])
    is_certain = size > MOST_BYTES * _CERTAIN
    harm = "cannot be installed" if is_certain else "may be too large to install"
    yield Problem(
        Level.ERROR if is_certain else Level.WARNING,
        f"the release {release.name} {harm}: Helm's record of it takes about {size // 1024} KiB, and its Secret "
        f"holds 1 MiB; the largest part is {largest}",
        ChartField(("name",)),
        outcome=f'Secret "sh.helm.release.v1.{release.name}.v1" is invalid: data: Too long',
        help="list what no template reads in .helmignore, or move large files to a subchart, whose files are left out",
        key="too large",
    )


def _parts(release: Release) -> dict[str, bytes]:
    """The record is JSON, with the chart's own files in base64."""
    objects = [resource.body for resource in release.resources if resource.role is not ResourceClass.CRD]
    files = {name: base64.b64encode(data) for name, data in release.files.items() if name not in _RECORDED_AS_DATA}
    return files | {_OBJECTS: json.dumps(objects).encode(), "the values": json.dumps(release.values).encode()}


def _surely_fits(parts: dict[str, bytes]) -> bool:
    """Compression is slow, so this uses the fastest level, and stops once the rest would fit uncompressed."""
    whole, compressor, compressed = b"".join(parts.values()), zlib.compressobj(1), 0
    for start in range(0, len(whole) + _STEP, _STEP):
        if (compressed + max(len(whole) - start, 0)) * 4 / 3 <= MOST_BYTES * _LIKELY:
            return True
        compressed += len(compressor.compress(whole[start : start + _STEP]) + compressor.flush(zlib.Z_SYNC_FLUSH))
    return False


def _stored_size(parts: dict[str, bytes], level: int) -> int:
    """The size in bytes after gzip and base64."""
    return len(zlib.compress(b"".join(parts.values()), level)) * 4 // 3
