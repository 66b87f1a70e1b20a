"""A source's URL does not match its type."""

from collections.abc import Iterator

from chartlint.flux.references import SOURCE_GROUP
from chartlint.model.cluster import Cluster
from chartlint.model.data import text_at
from chartlint.model.finding import Level
from chartlint.model.fix import Fix, Set
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import Problem, object_rule
from chartlint.model.unknown import is_unknown


@object_rule("release/source-url")
def check(resource: Resource, _cluster: Cluster) -> Iterator[Problem]:
    url, kind = text_at(resource.body, "spec", "url"), text_at(resource.body, "spec", "type")
    if resource.group != SOURCE_GROUP or is_unknown(kind):
        return
    start, at = f"{title_of(resource)} never becomes ready", Field(resource, ("spec", "url"))
    if resource.kind == "HelmRepository" and url.startswith("oci://") and kind in ("", "default"):
        outcome = "'oci' URL scheme cannot be used with 'default' HelmRepository type"
        message = f"{start}: its URL is oci://, and it lacks `type: oci`"
        fix = Fix("set `type: oci`", at, (Set(("spec", "type"), "oci"),))
        yield Problem(Level.ERROR, message, at, outcome=outcome, help="add `type: oci` to its spec", fix=fix)
    elif resource.kind == "HelmRepository" and url.startswith(("http://", "https://")) and kind == "oci":
        message = f"{title_of(resource)} gives no chart: it has `type: oci`, and its URL is not oci://"
        yield Problem(Level.ERROR, message, at, help="remove `type: oci`, or use the registry's oci:// URL")
    elif resource.kind == "OCIRepository" and {":", "@"} & set(url.removeprefix("oci://").partition("/")[2]):
        outcome = "URL must not contain a tag"
        yield Problem(Level.ERROR, f"{start}: its URL has a tag", at, outcome=outcome, help="move it to spec.ref")
