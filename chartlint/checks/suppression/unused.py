"""A comment or an annotation that suppresses no finding."""

from collections.abc import Iterator, Sequence

from chartlint.config.selectors import selector_error
from chartlint.model.finding import Level
from chartlint.model.rule import Problem, SuppressionUse, suppression_rule


@suppression_rule("suppression/unused")
def check(uses: Sequence[SuppressionUse]) -> Iterator[Problem]:
    for use in uses:
        if use.is_unused:
            cause, advice = _explain(use)
            message = f"this {use.suppression.kind} suppresses nothing: {cause}"
            yield Problem(Level.NOTE, message, use.location, help=advice)


def _explain(use: SuppressionUse) -> tuple[str, str]:
    """Why it is unused, and what to do."""
    selector = use.suppression.rule
    if not selector:
        return "it names no rule", "write it as `family/name -- why this is safe`"
    if error := selector_error(selector, use.known_rules):
        return error, "correct the id of the rule"
    # The pre-commit hook compares with the last commit. A pull request's base is older and still needs the suppression.
    when = " once the change that needed it is merged" if use.names_rule_on_changes else ""
    return f"{selector} finds nothing there", f"remove it{when}, so that it hides no later finding"
