"""A comment or an annotation that suppresses a rule and does not say why."""

from collections.abc import Iterator, Sequence

from chartlint.model.finding import Level
from chartlint.model.rule import Problem, SuppressionUse, suppression_rule


@suppression_rule("suppression/no-reason")
def check(uses: Sequence[SuppressionUse]) -> Iterator[Problem]:
    reported = set()  # one comment can name several rules
    for use in uses:
        suppression = use.suppression
        if not suppression.reason and not use.is_unused and use.location not in reported:
            reported.add(use.location)
            message = f"this {suppression.kind} gives no reason for ignoring {suppression.rule}"
            advice = f"write it as `{suppression.rule} -- why this is safe`"
            yield Problem(Level.NOTE, message, use.location, help=advice)
