"""What kustomize-controller does to the objects that it has built: it decrypts them and substitutes variables."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from chartlint.documents.fragment import SourceSpan
from chartlint.flux.substitution import SubstitutionError, substitute
from chartlint.flux.variables import Variables
from chartlint.kustomize.builder import BuildOutput, parse_built_objects
from chartlint.kustomize.provenance import Provenance
from chartlint.model.data import KeyPath, leaves, text_at, with_texts
from chartlint.model.location import Location
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.resource import Origin, Resource
from chartlint.model.unknown import UNKNOWN, is_unknown
from chartlint.system.cache import Cache
from chartlint.workspace.loaders.objects import BuiltObject

_VARIABLE = re.compile(r"(?<!\$)\$\{\w[^{}]{0,200}\}")


@dataclass(frozen=True)
class PostBuild:
    provenance: Provenance
    applier: str  # the Kustomization, for messages
    variables: Variables | None  # None where no Kustomization is known, so that any `${X}` may be anything
    flux_minor: int | None = None

    def finish(self, outputs: Sequence[BuildOutput], cache: Cache) -> Iterator[tuple[BuiltObject, list[BuildError]]]:
        filled = [(output, *self._filled(output)) for output in outputs]
        texts = [text for output, text, _ in filled if text is not None and text != output.text]
        read = dict(zip(texts, parse_built_objects(texts, cache), strict=True))
        for output, text, errors in filled:
            if text == output.text:
                body = output.body
            elif text is not None and not read[text].error:
                body = read[text].body
            else:
                body = without_variables(output.body)
                if text is not None and UNKNOWN not in text:
                    cause = f"{_title(output)} is not valid YAML once its variables are filled in ({read[text].error})"
                    errors = [self._failure(output, "${", cause)]
            secrets = self.variables.secrets if self.variables and body is not output.body else frozenset()
            origin = Origin(self.provenance.build.tree.files.get(output.file, output.file))
            resource = Resource(decrypted(body), origin, is_encrypted=text_at(body, "sops", "mac").startswith("ENC["))
            yield BuiltObject(resource, output, self.provenance, secrets), errors

    def _filled(self, output: BuildOutput) -> tuple[str | None, list[BuildError]]:
        """Its text after substitution. None if that is unknown, or fails."""
        variables = self.variables
        if "$" not in output.text or (variables and not variables.apply_to(output.body)):
            return output.text, []
        if not variables:
            return None, []
        lookup = variables.lookup()
        try:
            result = substitute(output.text, lookup, minor=self.flux_minor)
        except SubstitutionError as error:
            # If there turn out to be no variables, Flux substitutes nothing.
            condition = "" if variables.known or variables.always else "if it is given any variable"
            shown = "a ${…}" if output.body.get("kind") == "Secret" else error.expression
            cause = f"Flux cannot read {shown} in {_title(output)} as a variable ({error.cause})"
            return None, [self._failure(output, error.expression, cause, condition)]
        text = result.text
        undefined = {use.name: output.text[use.start : use.end] for use in reversed(result.undefined)}
        if undefined:
            # Errors caused by the empty text have the same cause, so do not report them again.
            text = substitute(
                output.text, lambda name: UNKNOWN if name in undefined else lookup(name), minor=self.flux_minor
            ).text
        return text, [error for name, use in undefined.items() for error in self._undefined(output, name, use)]

    def _undefined(self, output: BuildOutput, name: str, expression: str) -> list[BuildError]:
        message = f"{self.applier} does not define the variable {name} that {_title(output)} uses"
        # Flux's own CRD has example variables in its descriptions, and emptying them is harmless.
        is_crd, tree = output.body.get("kind") == "CustomResourceDefinition", self.provenance.build.tree
        if is_crd and output.file in tree.files and all(at[-1] == "description" for at in _holding(output, expression)):
            # A text search avoids parsing the whole CRD.
            sites = [SourceSpan.of_file(tree.source(output.file)).location_of(_unescaped(expression))]
            condition = "in strict mode"
        else:
            sites, condition = self._locations_of(output, expression), ""
        kind = BuildErrorKind.UNDEFINED_VARIABLE
        return [BuildError(kind, message, (site,), (name,), condition=condition) for site in sites]

    def _failure(self, output: BuildOutput, expression: str, cause: str, condition: str = "") -> BuildError:
        message, location = f"{self.applier} fails: {cause}", self._locations_of(output, expression)[0]
        return BuildError(BuildErrorKind.BAD_SUBSTITUTION, message, (location,), condition=condition)

    def _locations_of(self, output: BuildOutput, expression: str) -> list[Location]:
        """The first in each file: a generator may put several into one object."""
        paths = _holding(output, expression) or [("kind",)]
        locations = sorted(self.provenance.of_field(output, path).location_of(_unescaped(expression)) for path in paths)
        return [next(group) for _, group in groupby(locations, key=lambda location: location.file)]


def _title(output: BuildOutput) -> str:
    return str(Resource(output.body, Origin(output.file)))


def _holding(output: BuildOutput, expression: str) -> list[KeyPath]:
    use = _unescaped(expression)
    in_values = [path for path, value in leaves(output.body) if isinstance(value, str) and use.search(value)]
    return in_values or [
        path[: depth + 1] for path, _ in leaves(output.body) for depth, key in enumerate(path) if use.search(str(key))
    ]


def _unescaped(expression: str) -> re.Pattern[str]:
    literal = re.escape(expression)
    return re.compile(rf"{literal}(?<!\${literal})")  # a pattern that starts with text is far quicker


def decrypted(body: dict[str, Any]) -> dict[str, Any]:
    """The keys of what SOPS encrypted can be read; its values cannot."""
    if not isinstance(body.get("sops"), dict):
        return body
    plain = {key: value for key, value in body.items() if key != "sops"}
    return dict(with_texts(plain, lambda text: UNKNOWN if is_unknown(text) else text))


def without_variables(body: dict[str, Any]) -> dict[str, Any]:
    return dict(with_texts(body, lambda text: _VARIABLE.sub(UNKNOWN, text) if "${" in text else text))
