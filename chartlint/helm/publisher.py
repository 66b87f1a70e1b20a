"""Whether a chart repository publishes a chart of this Git repository."""

import re
from collections.abc import Collection, Iterable
from enum import IntEnum, auto
from itertools import filterfalse

from chartlint.flux.urls import repository_of
from chartlint.helm.chart import Chart
from chartlint.model.data import as_text, list_at

# Hosts whose names do not tell who owns them.
_ANONYMOUS_HOST = re.compile(r"[^.]*|[\d.]+|.*\.(internal|local|lan|svc|amazonaws\.com)")
# The names of hosting services, and words that anybody's URL may have.
_COMMON_WORD = re.compile(
    "api|artifactory|artifacts|azure|azurecr|bitbucket|blob|chartmuseum|chartrepo|charts?|codeberg|com|core|dev|docker"
    "|ecr|example|gcr|ghcr|git|gitea|github|githubusercontent|gitlab|googleapis|harbor|helm|incubator|jfrog|library"
    "|local|nexus|oci|org|pages|pkg|public|quay|raw|registry|releases|repo|repository|stable|storage|windows|www"
)
_SHORTEST_PREFIX = 4


class Publisher(IntEnum):
    """From the least to the most evidence that the published chart is the one in the files."""

    OTHER = auto()  # the URL names another owner, or the chart only wraps the published one
    UPSTREAM = auto()  # the chart itself names that other owner: it is a copy, or this is a fork
    UNKNOWN = auto()
    SAME_OWNER = auto()
    THIS_REPOSITORY = auto()


def publisher_of(chart: Chart, url: str, origins: Collection[str]) -> Publisher:
    """`origins` are the addresses of this Git repository, as `repository_of` gives them."""
    if is_wrapper(chart):
        return Publisher.OTHER
    address = repository_of(url) if "://" in url else ""
    owners = _owners_in([address])
    links = [repository_of(as_text(link)) for link in (chart.metadata.get("home"), *list_at(chart.metadata, "sources"))]
    if _overlap(owners, _owners_in(origins)):
        is_named = any(origin.rpartition("/")[2] in address.split("/")[1:] for origin in origins)
        is_linked = any(f"{link}/".startswith(f"{origin}/") for link in links for origin in origins)
        return Publisher.THIS_REPOSITORY if is_named or is_linked else Publisher.SAME_OWNER
    if not (origins and owners) or _ANONYMOUS_HOST.fullmatch(address.partition("/")[0]):
        return Publisher.UNKNOWN
    return Publisher.UPSTREAM if _overlap(owners, _owners_in(links)) else Publisher.OTHER


def repositories_of_collection(charts: Collection[Chart]) -> set[str]:
    """The repository URLs that appear to publish `charts`: most dependencies from them are among `charts`."""
    own = {chart.name for chart in charts if not is_wrapper(chart)}
    taken: dict[str, set[str]] = {}
    for dependency in (dependency for chart in charts for dependency in chart.dependencies):
        taken.setdefault(dependency.repository.rstrip("/"), set()).add(dependency.name)
    return {url for url, names in taken.items() if len(names & own) > max(len(names - own), 1)}


def is_wrapper(chart: Chart) -> bool:
    """Whether the chart depends on a published chart with the same name. It is then not that chart."""
    return any(dependency.name == chart.name and not dependency.is_local for dependency in chart.dependencies)


def _owners_in(addresses: Iterable[str]) -> set[str]:
    """`acme.github.io/x`, `ghcr.io/acme/x` and `charts.acme.com/helm-stable` all give `acme`."""
    owners = set()
    for address in addresses:
        host, *path = address.split("/")
        labels = [] if _ANONYMOUS_HOST.fullmatch(host) else host.split(".")[:-1]
        for name in (*labels, *path[:1]):
            owners.add("".join(filterfalse(_COMMON_WORD.fullmatch, re.findall(r"[a-z0-9]+", name))))
    return {owner for owner in owners if len(owner) > 2}


def _overlap(first: set[str], second: set[str]) -> bool:
    """An owner may add a suffix where its name is taken, as in `acme` and `acmecharts`."""
    pairs = (sorted((one, other), key=len) for one in first for other in second)
    return any(short == long or (len(short) >= _SHORTEST_PREFIX and long.startswith(short)) for short, long in pairs)
