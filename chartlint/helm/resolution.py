"""The result of resolving one chart's dependencies, which Helm's and Flux's procedures fill in."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from chartlint.helm.chart import Chart, Dependency, Keys
from chartlint.helm.errors import CannotRenderError, DependencyError, dependency_problems_of
from chartlint.helm.remote.store import OfflineError
from chartlint.model.dependency import DependencyProblem, Switch
from chartlint.model.unchecked import UncheckedKind

UPDATE_LOCK = "run `helm dependency update`, and commit the lock file"
_REMEDY = "run `helm dependency build`, or pass --chart-mirror with a directory that holds the dependency"


@dataclass
class Resolution:
    chart: Chart
    subcharts: list[Chart]
    errors: list[DependencyProblem] = field(default_factory=list)
    missing: dict[Dependency, CannotRenderError | None] = field(default_factory=dict)  # with the reason, if any

    def supply(self, dependency: Dependency, find: Callable[[Dependency], Chart | None]) -> None:
        """Add the dependency's chart, or record it as missing so that the other dependencies are still checked."""
        try:
            found = find(dependency)
        except CannotRenderError as error:
            self.errors += dependency_problems_of(error)
            self.missing[dependency] = error
            return
        if not found:
            self.missing[dependency] = None
        elif not any((chart.name, chart.version) == (found.name, found.version) for chart in self.subcharts):
            self.subcharts.append(found)

    def report(
        self, dependency: Dependency, key: str, cause: str, outcome: str, help: str, condition: str = ""
    ) -> None:
        """Record a problem that stops the build. `key` is the field of the dependency that has to change."""
        message = f"the dependency {dependency.name} of {self.chart.name} cannot be resolved: {cause}"
        location = self.chart.location_of(dependency, key)
        self.errors.append(DependencyProblem(dependency.name, message, location, outcome, help, condition))

    def use_despite_version(self, dependency: Dependency, found: Chart) -> Chart:
        """Continue as if the version were fixed. Otherwise Helm would ignore the alias of the mismatched chart."""
        for declared in self.chart.dependencies:
            is_same = (declared.name, declared.version) == (dependency.name, dependency.version)
            if is_same and declared.alias and declared.version:
                path = ("dependencies", declared.index, "version")
                self.chart = self.chart.with_field(declared.file, path, found.version)
        return found

    def result(self, subject: str = "it") -> Chart:
        errors = tuple(dict.fromkeys(self.errors))
        if not self.missing:
            return replace(self.chart, subcharts=tuple(self.subcharts), dependency_problems=errors).bounded()
        names = dict.fromkeys(f"{dependency.name} {dependency.version}".strip() for dependency in self.missing)
        reason = f"{subject} depends on {', '.join(names)}, which {'are' if len(names) > 1 else 'is'} not available"
        error = max(filter(None, self.missing.values()), key=lambda error: error.kind.is_failure, default=None)
        if isinstance(error, OfflineError):
            raise DependencyError(f"{reason} with --offline", _REMEDY, error.kind, errors)
        if error:
            raise DependencyError(f"{reason}: {error}", error.remedy, error.kind, errors)
        if any(not problem.condition for problem in errors):
            raise DependencyError(reason, "fix the chart/broken-dependency error", UncheckedKind.INVALID, errors)
        raise DependencyError(reason, _REMEDY, UncheckedKind.EXTERNAL, errors)


def switches_of(dependency: Dependency, keys: Keys = ()) -> tuple[Switch, ...]:
    """`keys` lead to the values of the chart that has the dependency. Tags are always read at the top."""
    paths = [path.strip() for path in dependency.condition.split(",") if path.strip()]
    conditions = tuple((*keys, *path.split(".")) for path in paths)
    tags = tuple(("tags", tag) for tag in dependency.tags)
    return (Switch(conditions, tags),) if conditions or tags else ()


def unless_published(path: str) -> str:
    """The condition for a missing-version finding, if the local chart at `path` has that version."""
    return f"unless {path} is published there first" if path else ""
