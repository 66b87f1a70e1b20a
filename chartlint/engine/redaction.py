"""Masks secrets in everything that a report says about one release."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from chartlint.kube.references import addresses_in
from chartlint.kube.validation.formats import quoted
from chartlint.model.data import as_text, dig, leaves
from chartlint.model.location import Location
from chartlint.model.pointer import BrokenOutput, ChartLine, Field, Pointer, Value
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem
from chartlint.model.secrets import (
    SHORTEST,
    TITLE_FIELDS,
    conceal_copies,
    redact,
    redact_failure,
    release_secrets,
    secret_values,
)
from chartlint.model.unchecked import Unchecked
from chartlint.model.unknown import legible
from chartlint.workspace.input import BuildResult


@dataclass(frozen=True)
class Redactor:
    built: BuildResult
    objects: Collection[Resource] = ()  # those that the texts may quote

    @cached_property
    def secrets(self) -> frozenset[str]:
        """Computed only when there is something to report."""
        release = self.built.release
        secrets = release_secrets(release, frozenset(self.built.secrets), self.objects)
        own = {release.declaration, release.project, *release.resources}
        quotes_previous = (self.built.is_live and release.rendered) or not own.issuperset(self.objects)
        if not (quotes_previous and (previous := release.previous())):
            return secrets
        base = self.built.previous()
        return secrets | release_secrets(previous, frozenset(base.secrets if base else ()), self.objects)

    def reason(self, text: str) -> str:
        """Why it was not rendered or checked. That may be a template's own message, which can print any value."""
        release = self.built.release
        has_failed = release.values and not release.rendered
        return legible(redact(text, self.secrets, quoted=self.built.secrets if has_failed else ()))

    def unchecked(self, entry: Unchecked) -> Unchecked:
        return replace(entry, reason=self.reason(entry.reason), remedy=self.text(entry.remedy))

    def text(self, text: str) -> str:
        return redact(text, self.secrets)

    def location(self, location: Location) -> Location:
        return replace(location, snippet=conceal_copies(location.snippet, self.secrets))

    def problem(self, problem: Problem) -> Problem:
        self.built.check_deadline()
        texts = [as_text(leaf) for pointer in pointers_of(problem) for _, leaf in leaves(self._value_at(pointer))]
        if isinstance(problem.at, ChartLine | BrokenOutput):
            release = self.built.release
            printable = (self.built.secrets | secret_values(release.values)) & self.secrets
            template = release.template(problem.at.file)
            message, key = (redact_failure(text, printable, template) for text in (problem.message, problem.key))
            problem = replace(problem, message=message, key=key)

        quotes = self._quotes_of_values(problem.at)
        # A message may name the Service of an address that is part of a secret, such as a connection string.
        held = (secret for secret in self.secrets if any(secret in text for text in texts))
        secrets = self.secrets.union(*(address for secret in held for address in addresses_in(secret)))

        def masked(text: str) -> str:
            for quote in quotes:
                text = text.replace(quote, '"***"')
            return legible(redact(text, secrets, texts))

        # A baseline holds a hash of the key, and a short secret can be guessed from its hash.
        problem = replace(problem.reworded(masked), key=masked(problem.key))
        # Drop the outcome if masking left no words in it.
        return problem if any(map(str.isalnum, problem.outcome)) else replace(problem, outcome="")

    def _quotes_of_values(self, at: Pointer) -> list[str]:
        """The ways that a message may quote the field, if it contains a value that may be from a Secret."""
        is_stored_release = self.built.is_live and self.built.release.rendered
        if not (is_stored_release and isinstance(at, Field)) or at.path in TITLE_FIELDS:
            return []
        texts = (text for _, text in leaves([dig(at.resource.body, *at.path)]) if isinstance(text, str))
        from_values = (text for text in texts if any(value in text for value in self._string_values))
        return [form for text in from_values for form in (quoted(text), json.dumps(text, ensure_ascii=False))]

    @cached_property
    def _string_values(self) -> set[str]:
        texts = {text for _, text in leaves(self.built.release.values) if isinstance(text, str)} | self.secrets
        return {text for text in texts if len(text) >= SHORTEST}

    def _value_at(self, pointer: Pointer) -> object:
        if isinstance(pointer, Field) and pointer.path and pointer.path not in TITLE_FIELDS:
            return dig(pointer.resource.body, *pointer.path)
        return dig(self.built.release.values, *pointer.path) if isinstance(pointer, Value) else None


def printable_entry(entry: Unchecked) -> Unchecked:
    """Masks the credentials in URLs, and shows unknown values as they were written."""
    reason = legible(redact(entry.reason))
    return replace(entry, subject=legible(entry.subject), reason=reason, remedy=legible(entry.remedy))


def pointers_of(problem: Problem) -> list[Pointer]:
    return [problem.at, *(pointer for pointer, _ in problem.related)]
