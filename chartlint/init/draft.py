"""The first config, and what to tell the user about it. A key that is not known for certain is left as a comment."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from chartlint.config.versions import Versions
from chartlint.deployers import NAMED
from chartlint.flux.versions import helm_inside
from chartlint.init.survey import Survey, SurveyedCluster
from chartlint.kube import apis
from chartlint.model.errors import ChartlintError
from chartlint.model.semver import parse_version
from chartlint.model.wording import first_few
from chartlint.report.terminal import counted, printable
from chartlint.snapshot.file import read

_HEAD = "# The command line, the pre-commit hook and the Action all read this file.\nversion: 1\n"
_FLAGS = {"kubernetes": "--kube-version", "flux": "--flux-version", "helm": "--helm-version"}


class _Key(NamedTuple):
    value: Sequence[str] = ()  # empty if it is not known
    remark: str = ""


@dataclass
class _Section:
    target: dict[str, _Key] = field(default_factory=dict)
    others: dict[str, _Key] = field(default_factory=dict)

    @property
    def is_set(self) -> bool:
        return any(key.value for key in (*self.target.values(), *self.others.values()))

    def lines(self, indent: str) -> Iterator[str]:
        if self.target:
            yield _line(f"{indent}target:", any(key.value for key in self.target.values()))
        for keys, margin in ((self.target, f"{indent}  "), (self.others, indent)):
            for name, (value, remark) in keys.items():
                written = _written(value) if value else "TODO"
                yield _line(f"{margin}{name}: {written}{f'  # {printable(remark)}' if remark else ''}", bool(value))


def _written(values: Sequence[str]) -> str:
    return json.dumps(values if values[1:] else values[0], ensure_ascii=False)


def _line(text: str, is_set: bool) -> str:
    """Removing the first two characters of a comment gives a line that is indented correctly."""
    return f"{text}\n" if is_set else f"# {text}\n"


class Draft:
    """`given` and `deployer` come from flags, which take precedence over the files."""

    def __init__(self, survey: Survey, given: Versions, deployer: str) -> None:
        self._survey, self._given, self._deployer = survey, given, deployer
        self._top = _Section()
        self._overrides: dict[tuple[str, ...], _Section] = {}
        self.found = [*map(_description, survey.clusters)]
        self.found += [counted(len(survey.charts), "standalone chart")] * bool(survey.charts)
        self.missing = [f"all of {entry.subject}: {entry.reason}" for entry in survey.failures]
        self._add_snapshots()
        self._add_kubernetes()
        self._add_flux()
        self._add_helm()
        self._add_deployer()

    def text(self) -> str:
        lines = [_HEAD, *self._top.lines("")]
        if self._overrides:
            lines.append(_line("overrides:", any(section.is_set for section in self._overrides.values())))
        for patterns, section in self._overrides.items():
            lines.append(_line(f"  - paths: {_written(patterns)}", section.is_set))
            lines += section.lines("    ")
        return "".join(lines)

    def _section_of(self, cluster: SurveyedCluster) -> _Section:
        if self._survey.is_one_cluster or not cluster.pattern:
            return self._top
        return self._overrides.setdefault((cluster.pattern,), _Section())

    def _section_of_charts(self) -> _Section:
        """At the top, their versions would replace those that a cluster has from its Flux or its snapshot."""
        if self._survey.clusters and self._survey.charts and all(self._survey.charts):
            return self._overrides.setdefault(self._survey.charts, _Section())
        return self._top

    def _add_snapshots(self) -> None:
        survey, given = self._survey, self._given.snapshot
        for cluster in survey.clusters:
            if cluster.snapshot:
                self._section_of(cluster).others["snapshot"] = _Key([cluster.snapshot.name])
        if given and not any(cluster.snapshot == given for cluster in survey.clusters):
            if survey.clusters[1:]:
                raise ChartlintError(
                    f"{given.name} does not show which of the {len(survey.clusters)} clusters it is of; "
                    "leave out --snapshot, and name it under `overrides` in the config"
                )
            self._top.others["snapshot"] = _Key([given.name])
        self.missing += (f"the cluster that {file.name} is a snapshot of (--snapshot)" for file in survey.snapshots)

    def _add_kubernetes(self) -> None:
        if self._given.kubernetes:
            self._top.target["kubernetes"] = _Key(self._given.kubernetes)
            return
        if "snapshot" in self._top.others:
            return
        survey, unknown = self._survey, []
        example = _Key(remark=f'as `kubectl version` shows the server\'s, such as "1.{apis.newest_minor()}"')
        # A snapshot gives the version at each run, and a copy here would outlive it.
        for cluster in (cluster for cluster in survey.clusters if not cluster.snapshot):
            if upgrade := cluster.kubernetes:
                remark = f"from {upgrade.where}; keep them the same"
                self._section_of(cluster).target["kubernetes"] = _Key([upgrade.version], remark)
            else:
                # At the top, the only cluster's version also serves the files that it does not apply.
                (self._section_of(cluster) if survey.clusters[1:] else self._top).target["kubernetes"] = example
                unknown.append(cluster.name or "the cluster")
        if not survey.clusters or (survey.charts and not survey.is_one_cluster):
            if "kubernetes" not in self._top.target:
                self._section_of_charts().target["kubernetes"] = example
            unknown.append("the standalone charts" if survey.charts else "the manifests")
        if unknown:
            effect = f"1.{apis.newest_minor()} is assumed, and a failure that depends on it is a warning"
            self._miss("kubernetes", f"the version of Kubernetes for {first_few(unknown)}", effect)

    def _add_flux(self) -> None:
        """A version that the files show is read at each run, so the config does not repeat it."""
        if self._given.flux:
            self._top.target["flux"] = _Key(self._given.flux)
        elif unknown := [cluster for cluster in self._survey.clusters if cluster.uses_flux and not _flux_of(cluster)]:
            for cluster in unknown:
                self._section_of(cluster).target["flux"] = _Key(remark='as `flux version` shows it, such as "2.7"')
            names = first_few([cluster.name or "the cluster" for cluster in unknown])
            self._miss("flux", f"the version of Flux for {names}", "a failure that depends on it is a warning")

    def _add_helm(self) -> None:
        if self._given.helm:
            self._top.target["helm"] = _Key(self._given.helm)
            return
        sections = [self._section_of(cluster) for cluster in self._survey.clusters if cluster.runs_helm]
        if self._survey.charts and self._deployer in ("", "helm"):
            sections.append(self._section_of_charts())
        for section in sections:
            section.target["helm"] = _Key(remark='the Helm that deploys, such as "3.19"')
        if sections:
            self._miss("helm", "the version of Helm that deploys", "a failure that depends on it is a warning")

    def _add_deployer(self) -> None:
        if self._deployer:
            self._top.others["deployer"] = _Key([self._deployer])
        elif self._survey.charts:
            self._top.others["deployer"] = _Key(remark=f"of standalone charts: {', '.join(NAMED)}")
            self.missing.append("the tool that deploys the standalone charts (--deployer). Helm is assumed")

    def _miss(self, program: str, what: str, effect: str) -> None:
        hints = [f"{found.version} in {found.where}" for found in self._survey.mentions if found.program == program]
        self.missing.append(
            f"{what} ({_FLAGS[program]}). Until it is set, {effect}" + f". It may be {first_few(hints)}" * bool(hints)
        )


def _flux_of(cluster: SurveyedCluster) -> str:
    return cluster.flux or (read(*cluster.snapshot).snapshot.flux if cluster.snapshot else "")


def _description(cluster: SurveyedCluster) -> str:
    by = f", deployed by {' and '.join(cluster.deployers)}" if cluster.deployers else ""
    facts = [counted(cluster.releases, "release") + by]
    if flux := parse_version(_flux_of(cluster)):
        facts.append(f"Flux {flux}, which has Helm {helm_inside(flux)}")
    if cluster.snapshot:
        facts.append(f"Kubernetes {read(*cluster.snapshot).snapshot.kubernetes}, from {cluster.snapshot.name}")
    elif cluster.kubernetes:
        facts.append(f"Kubernetes {cluster.kubernetes.version}, from {cluster.kubernetes.where}")
    return f"{f'cluster {cluster.name}' if cluster.name else 'a cluster'}: {'; '.join(facts)}"
