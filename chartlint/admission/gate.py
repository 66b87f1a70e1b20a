"""The review of a release record, which Helm creates before it applies anything.

Rules judge the whole life of a release. Only what stops this very install or upgrade is an error here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from chartlint.admission.confirm import CONFIRMERS
from chartlint.admission.protocol import Request
from chartlint.checks.identity import manifest_of
from chartlint.checks.rbac.needs import Need, needs_of
from chartlint.checks.rbac.procedure import Flags, Procedure, procedures_of
from chartlint.engine.judge import Judgement
from chartlint.helm.record import Parsed, Record, RecordError, is_record, label_of, read_record
from chartlint.kube.rbac.users import account_of
from chartlint.live.cluster import LiveCluster
from chartlint.live.judging import judge_live, when_blind
from chartlint.live.records import flux_owner, helm_of, last_deployed
from chartlint.live.session import Session
from chartlint.model.access import Access
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import dig, map_at, text_at
from chartlint.model.finding import Level, Unchecked
from chartlint.model.pointer import Field
from chartlint.model.release import Evidence, Release
from chartlint.model.resource import Resource
from chartlint.model.rule import ObjectRule, Problem, ReleaseRule, Rule, Verdicts, doubted

_ACTIONS = {"pending-install": "install", "pending-upgrade": "upgrade"}
_OF_FLUX_OBJECTS = "release/"  # which come by on their own
# Their faults differ within Helm 4, whose minor no record tells.
_BY_MINOR = ("keep/", "upgrade/api-version-pruned")
_OF_THE_INSTALLER = ("rbac/escalation", "rbac/installer-rights")
# What they find fails in a Pod, once Helm has applied everything.
_OF_RUNNING_PROGRAMS = ("rbac/helm-operator", "skew/api-consumer")
# The API server lets an update keep a value that it would refuse in a new object.
_RATCHETED = ("chart/invalid-field", "skew/custom-resource")


def concerns(request: Request) -> bool:
    """Never a rollback, and never the updates and deletions by which Helm keeps its history."""
    is_new_record = request.operation == "CREATE" and request.kind == "Secret" and is_record(request.new)
    return is_new_record and label_of(request.new, "status") in _ACTIONS


def review(request: Request, rules: Sequence[Rule], session: Session) -> Judgement:
    """Raises `RecordError` if the record cannot be read."""
    session.trusts_refusals = False
    record, action = read_record(request.new), _ACTIONS[label_of(request.new, "status")]
    parsed: Parsed = {}
    release, deployed, old, gaps = record.release(parsed), None, None, []
    if action == "upgrade":
        try:
            deployed = last_deployed(session, request.namespace, record.name)
            old = deployed.release(parsed) if deployed else None
        except RecordError as error:
            gaps.append(Unchecked(record.label, f"it was not compared with its last revision: {error}"))
    release = replace(release, installer=text_at(request.user, "username"), previous=lambda: old)
    gate = _Gate(_cluster_for(release, record, session), action, bool(deployed and deployed.status == "deployed"))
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
    follows_a_success: bool

    def rule(self, rule: Rule) -> Rule:
        rule = when_blind(rule, self.cluster.session, _half_seen)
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
        if Evidence.PREVIOUS in rule.needs:
            return verdicts
        return [*self._allowing_for_the_past(rule, list(self._in_the_way(rule, errors))), *others]

    def _doubt(self, rule: Rule) -> str:
        release = self.cluster.subject
        is_uncompared = self.action == "upgrade" and not release.previous()
        if is_uncompared and rule.id in (*_OF_THE_INSTALLER, "skew/custom-resource"):
            return "if this upgrade changes that"
        if rule.id in _OF_THE_INSTALLER and release.helm_release and not self._installs_as_named:
            return "if Flux acts as that account"
        if rule.id in _OF_RUNNING_PROGRAMS:
            return f"the {self.action} itself fails only if Helm waits for it"
        if rule.id == "chart/duplicate-object" and self.action == "upgrade":
            return "unless it exists already"
        runs_a_job = any(each.kind in ("Job", "Pod") and each.hook_events for each in self._sent.resources)
        return "unless a hook changes the CRD first" if rule.id == "skew/custom-resource" and runs_a_job else ""

    def _in_the_way(self, rule: ReleaseRule, errors: list[Problem]) -> Iterator[Problem]:
        """The rule's errors on what this operation sends, and the rest as warnings."""
        if rule.id == "rbac/installer-rights":
            now = _errors_in(rule.check(self._in_play, replace(self.cluster, excused=self._rights_for_later())))
        else:
            now = _errors_in(rule.check(self._sent, self.cluster))
        places = set(map(_place_of, now))
        yield from (replace(each, message=each.message.replace("the install", f"the {self.action}")) for each in now)
        yield from (doubted(each, self._not_now) for each in errors if _place_of(each) not in places)

    def _allowing_for_the_past(self, rule: ReleaseRule, problems: list[Problem]) -> list[Problem]:
        old = self.cluster.subject.previous()
        if not (old and self.follows_a_success and rule.id in _RATCHETED):
            return problems
        standing = replace(old, resources=tuple(each for each in old.resources if not each.hook_events))
        had = list(map(_fault_of, _errors_in(rule.check(standing, self.cluster))))
        why = "but the deployed revision has it too, and an update may keep it"
        return [doubted(each, why) if _fault_of(each) in had else each for each in problems]

    def _rights_for_later(self) -> frozenset[Access]:
        """Those that this operation does without, by any one of the ways in which Helm may go about it."""
        release, later = self._in_play, set()
        ways = {how: needs_of(release, self.cluster, how) for how in procedures_of(release, self.cluster, Flags())}
        for how, needs in ways.items():
            later |= {each.access for each in needs} - {each.access for each in needs if self._stops(each, how)}
        return frozenset(later)

    def _stops(self, need: Need, how: Procedure) -> bool:
        # Helm goes on if it may not prune an object, which is a harm with no error to it.
        if need.step not in ("install", self.action) or (need.harm and not need.outcome):
            return False
        if not isinstance(need.at, Field) or (resource := need.at.resource).hook_events:
            return True
        if need.access.verb == "patch" and not how.server_side:
            return id(resource.body) in self._sent_bodies
        release, session = self.cluster.subject, self.cluster.session
        if need.access.verb == "create" and not self.cluster.allows(release.installer, need.access, release).allowed:
            # One that is there already is taken over.
            found = session.find(resource.api_version, resource.kind, need.access.namespace, resource.name)
            return id(resource.body) in self._sent_bodies and found.exists is not Answer.YES
        return True

    @property
    def _installs_as_named(self) -> bool:
        owner = self.cluster.subject.helm_release
        return bool(owner and text_at(owner.body, "spec", "serviceAccountName"))

    @property
    def _not_now(self) -> str:
        return f"that need not stop this {self.action}"

    @cached_property
    def _in_play(self) -> Release:
        """The release without other operations' hooks."""
        release = self.cluster.subject
        events: tuple[str, ...] = (f"pre-{self.action}", f"post-{self.action}")
        if release.helm_release and dig(release.helm_release.body, "spec", self.action, "disableHooks") is True:
            events = ()
        resources = tuple(
            replace(each, hook_events=tuple(event for event in events if event in each.hook_events))
            for each in release.resources
            if not each.hook_events or set(events).intersection(each.hook_events)
        )
        return replace(release, resources=resources)

    @cached_property
    def _sent(self) -> Release:
        """That, without the objects that stay as they are."""
        release, old = self._in_play, self._in_play.previous()
        before, after = (manifest_of(each, self.cluster) if each else {} for each in (old, release))
        same = [(before[key], each) for key, each in after.items() if key in before and before[key].body == each.body]
        unchanged = {each for pair in same for each in pair}

        def changing(side: Release) -> Release:
            return replace(side, resources=tuple(each for each in side.resources if each not in unchanged))

        rest = old and changing(old)
        return replace(changing(release), previous=lambda: rest)

    @cached_property
    def _sent_bodies(self) -> set[int]:
        return {id(each.body) for each in self._sent.resources}


def _half_seen(verdicts: Verdicts) -> Verdicts:
    why = "as far as chartlint may read the cluster"
    return [doubted(each, why) if isinstance(each, Problem) else each for each in verdicts]


def _errors_in(verdicts: Verdicts) -> list[Problem]:
    return [each for each in verdicts if isinstance(each, Problem) and each.level is Level.ERROR]


def _fault_of(problem: Problem) -> object:
    """What is the same in two revisions if the fault was left untouched."""
    at = problem.at
    return problem.message, dig(at.resource.body, *at.path) if isinstance(at, Field) else at


def _place_of(problem: Problem) -> object:
    return (id(problem.at.resource.body), problem.at.path) if isinstance(problem.at, Field) else problem.at
