"""A file such as values-prod.yaml may be one layer of several, so a value that it leaves empty is no fault."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

from chartlint.helm.failures import needs_values
from chartlint.model.data import KeyPath, dig, dotted, has
from chartlint.model.release import BuildError, BuildErrorKind, Release
from chartlint.model.unchecked import Unchecked
from chartlint.workspace.input import Found, Recheck
from chartlint.workspace.loaders.chart.defaults import may_need_values
from chartlint.workspace.loaders.chart.empty_values import EmptyValues, is_blank
from chartlint.workspace.loaders.rendering import OtherRender, RenderAttempt

_MAX_LISTED = 5


@dataclass(frozen=True)
class ValuesLayer:
    attempt: RenderAttempt
    release_of: Callable[[RenderAttempt], Release]

    def suppressed(self) -> RenderAttempt:
        """The render, with each failure that another layer is meant to fix recorded as unchecked."""
        lacking = {error: paths for error in self.attempt.render.errors if (paths := self._lacking(error))}
        if not lacking:
            return self.attempt
        render = self.attempt.render.without(*lacking)
        reason = _reason([path for paths in lacking.values() for path in paths])
        return replace(self.attempt, render=replace(render, unchecked=(*render.unchecked, needs_values(reason))))

    def confirm(self, release: Release, found: list[Found], recheck: Recheck) -> tuple[list[Found], list[Unchecked]]:
        """Drops the problems that an empty value or a placeholder causes."""
        check = cache(lambda attempt: OtherRender(self.release_of(attempt), recheck))
        kept: list[Found] = []
        lacking: list[KeyPath] = []
        for rule, problem in found:
            is_rejected = may_need_values(release, rule, problem)
            if is_rejected and (blanks := self._empty_values.causing_problem(rule, problem, check)):
                lacking += blanks
            else:
                kept.append((rule, problem))
        return kept, [needs_values(_reason(lacking), release.label)] if lacking else []

    @cached_property
    def _empty_values(self) -> EmptyValues:
        return EmptyValues(self.attempt)

    def _lacking(self, error: BuildError) -> list[KeyPath]:
        """The empty values that cause the error. An empty path stands for one whose name is unknown."""
        values = self.attempt.render.values
        match error.kind:
            case BuildErrorKind.SCHEMA:
                return [error.value] if error.keyword == "required" or is_blank(dig(values, *error.value)) else []
            case BuildErrorKind.TEMPLATE_EXECUTION | BuildErrorKind.TEMPLATE_OUTPUT:
                return list(self._empty_values.causing_failure().dummies)
            case BuildErrorKind.REJECTION:
                causes = self.attempt.causes
                reads = [read.path for read in causes.influence(causes.of_failure(error)).reads]
                blanks = [path for path in reads if is_blank(dig(values, *path))]
                is_own = any(has(layer.data, path) for layer in self.attempt.request.layers for path in reads)
                return blanks or ([] if is_own else [()])
            case _:
                return []


def _reason(paths: list[KeyPath]) -> str:
    names = list(dict.fromkeys(filter(None, map(dotted, paths))))
    listed = ", ".join(names[:_MAX_LISTED]) + (" and more" if len(names) > _MAX_LISTED else "")
    return f"it asks for more values ({listed})" if names else "it asks for more values"
