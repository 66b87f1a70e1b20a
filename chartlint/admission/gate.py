"""The review of a release record, which Helm creates before it applies anything.

Rules judge the whole life of a release. Only what stops this very install or upgrade is an error here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from chartlint.admission.confirm import CONFIRMERS
from chartlint.admission.protocol import Request
from chartlint.checks.identity import manifest_of
from chartlint.checks.rbac.needs import needs_of
from chartlint.checks.rbac.procedure import Flags, procedures_of
from chartlint.engine.judge import Judgement
from chartlint.helm.record import Parsed, Record, RecordError, is_record, label_of, read_record
from chartlint.kube.rbac.users import account_of
from chartlint.live.cluster import LiveCluster
from chartlint.live.judging import doubted, judge_live, mindful_of_rights
from chartlint.live.records import flux_owner, helm_of, last_deployed
from chartlint.live.session import Session
from chartlint.model.access import Access
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig, map_at, text_at
from chartlint.model.finding import Level, Unchecked
from chartlint.model.pointer import Field
from chartlint.model.release import Evidence, Release
from chartlint.model.resource import Resource
from chartlint.model.rule import ObjectRule, Problem, ReleaseRule, Rule, Verdicts

_ACTIONS = {"pending-install": "install", "pending-upgrade": "upgrade"}
_OF_FLUX_OBJECTS = "release/"  # which come by on their own
# Their faults differ within Helm 4, whose minor no record tells.
_BY_MINOR = ("keep/", "upgrade/api-version-pruned")
_OF_THE_INSTALLER = ("rbac/escalation", "rbac/installer-rights")


def concerns(request: Request) -> bool:
    """Never a rollback, and never the updates and deletions by which Helm keeps its history."""
    is_new_record = request.operation == "CREATE" and request.kind == "Secret" and is_record(request.new)
    return is_new_record and label_of(request.new, "status") in _ACTIONS


def review(request: Request, rules: Sequence[Rule], session: Session) -> Judgement:
    """Raises `RecordError` if the record cannot be read."""
    session.trusts_refusals = False
    record, action = read_record(request.new), _ACTIONS[label_of(request.new, "status")]
    parsed: Parsed = {}
    release, old, gaps = record.release(parsed), None, []
    if action == "upgrade":
        try:
            deployed = last_deployed(session, request.namespace, record.name)
            old = deployed.release(parsed) if deployed else None
        except RecordError as error:
            gaps.append(Unchecked(record.label, f"it was not compared with its last revision: {error}"))
    release = replace(release, installer=text_at(request.user, "username"), previous=lambda: old)
    gate = _Gate(_cluster_for(release, record, session), action)
    judgement = judge_live(
        [gate.rule(each) for each in rules if not each.id.startswith(_OF_FLUX_OBJECTS)], gate.cluster
    )
    judgement.unchecked += gaps
    return judgement


def _cluster_for(release: Release, record: Record, session: Session) -> LiveCluster:
    """Flux goes about a release in its own way, which its HelmRelease tells."""
    helm = helm_of(record)
    if owner := flux_owner(release):
        mirror = session.inventory.mirrors.get("HelmRelease")
        found = [each for each in (mirror.named(owner[1]) if mirror else ()) if each.namespace == owner[0]]
        if found:
            release = replace(release, helm_release=_as_it_acts(found[0], release.installer, record))
        elif record.apply_method:
            helm = None  # Flux's Helm 4 does not wait as the command does
    return LiveCluster(session, replace(session.inventory.target, helm=helm), release)


def _as_it_acts(helm_release: Resource, user: str, record: Record) -> Resource:
    """The request and the record know better than the spec who installs, and how."""
    spec, account = map_at(helm_release.body, "spec"), account_of(user)
    known = {
        "serviceAccountName": account[1] if account and account[0] == helm_release.namespace else "",
        "install": map_at(spec, "install")
        | {"serverSideApply": record.apply_method == "ssa", "createNamespace": False},
    }
    return replace(helm_release, body=helm_release.body | {"spec": spec | known})


@dataclass(frozen=True)
class _Gate:
    cluster: LiveCluster
    action: str

    def rule(self, rule: Rule) -> Rule:
        rule = mindful_of_rights(rule, self.cluster.session)
        if isinstance(rule, ObjectRule):
            return replace(rule, check=partial(self._of_object, rule))
        return replace(rule, check=partial(self._of_release, rule))

    def _of_object(self, rule: ObjectRule, resource: Resource, cluster: Cluster) -> Verdicts:
        for verdict in rule.check(resource, cluster):
            if isinstance(verdict, Problem) and id(resource.body) not in self._sent_bodies:
                verdict = doubted(verdict, self._not_now)
            yield verdict

    def _of_release(self, rule: ReleaseRule, release: Release, _cluster: Cluster) -> Verdicts:
        cluster = self.cluster
        if rule.id.startswith(_BY_MINOR) and (helm := cluster.target.helm) and helm.major > 3:
            cluster = replace(cluster, target=replace(cluster.target, helm=None))
        verdicts = list(rule.check(release, cluster))
        if confirm := CONFIRMERS.get(rule.id):
            return filter(None, (confirm(each, cluster) if isinstance(each, Problem) else each for each in verdicts))
        if not (errors := _errors_in(verdicts)):
            return verdicts
        others = [each for each in verdicts if each not in errors]
        if doubt := self._doubt(rule):
            return [*(doubted(each, doubt) for each in errors), *others]
        return verdicts if Evidence.PREVIOUS in rule.needs else [*self._in_the_way(rule, errors), *others]

    def _doubt(self, rule: Rule) -> str:
        release = self.cluster.subject
        if rule.id in _OF_THE_INSTALLER and self.action == "upgrade" and not release.previous():
            return "if this upgrade changes that"
        if rule.id in _OF_THE_INSTALLER and release.helm_release and not self._installs_as_named:
            return "if Flux acts as that account"
        runs_a_job = any(each.kind in ("Job", "Pod") and each.hook_events for each in self._sent.resources)
        return "unless a hook changes the CRD first" if rule.id == "skew/custom-resource" and runs_a_job else ""

    def _in_the_way(self, rule: ReleaseRule, errors: list[Problem]) -> Iterator[Problem]:
        """The rule's errors on what this operation sends, and the rest as warnings."""
        excused = self._rights_for_later() if rule.id == "rbac/installer-rights" else frozenset()
        now = _errors_in(rule.check(self._sent, replace(self.cluster, excused=excused)))
        places = set(map(_place_of, now))
        yield from now
        yield from (doubted(each, self._not_now) for each in errors if _place_of(each) not in places)

    def _rights_for_later(self) -> frozenset[Access]:
        procedures = procedures_of(self._sent, self.cluster, Flags())
        needs = [need for how in procedures for need in needs_of(self._sent, self.cluster, how)]
        # Helm goes on if it may not prune an object, which is a harm with no error to it.
        stopping = (each for each in needs if each.step in ("install", self.action) and (each.outcome or not each.harm))
        return frozenset({each.access for each in needs} - {each.access for each in stopping})

    @property
    def _installs_as_named(self) -> bool:
        owner = self.cluster.subject.helm_release
        return bool(owner and text_at(owner.body, "spec", "serviceAccountName"))

    @property
    def _not_now(self) -> str:
        return f"it does not stop this {self.action}"

    @cached_property
    def _sent(self) -> Release:
        """The release without other operations' hooks, and without the objects that stay as they are."""
        release = self.cluster.subject
        events: tuple[str, ...] = (f"pre-{self.action}", f"post-{self.action}")
        owner, old = release.helm_release, release.previous()
        if owner and dig(owner.body, "spec", self.action, "disableHooks") is True:
            events = ()
        before, after = (manifest_of(each, self.cluster) if each else {} for each in (old, release))
        same = [(before[key], each) for key, each in after.items() if key in before and before[key].body == each.body]
        unchanged = {each for pair in same for each in pair}
        resources = tuple(
            replace(each, hook_events=tuple(event for event in events if event in each.hook_events))
            for each in release.resources
            if each not in unchanged and (not each.hook_events or set(events).intersection(each.hook_events))
        )
        rest = old and replace(old, resources=tuple(each for each in old.resources if each not in unchanged))
        return replace(release, resources=resources, previous=lambda: rest)

    @cached_property
    def _sent_bodies(self) -> set[int]:
        return {id(each.body) for each in self._sent.resources}


def _errors_in(verdicts: Verdicts) -> list[Problem]:
    return [each for each in verdicts if isinstance(each, Problem) and each.level is Level.ERROR]


def _place_of(problem: Problem) -> object:
    return (id(problem.at.resource.body), problem.at.path) if isinstance(problem.at, Field) else problem.at
