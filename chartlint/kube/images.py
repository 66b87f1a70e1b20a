"""The grammar of an image reference, as github.com/distribution/reference reads it."""

import re

_LONGEST = 1000  # bounds the time of a match. A valid reference is far shorter
_LABEL = r"[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?"
_HOST = rf"(?:{_LABEL}(?:\.{_LABEL})*|\[[a-fA-F0-9:]+\])(?::[0-9]+)?"
_COMPONENT = r"[a-z0-9]++(?:(?:\.|__?|-++)[a-z0-9]++)*+"
_DIGEST = r"sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128}"
_REFERENCE = re.compile(rf"(?:{_HOST}/)?{_COMPONENT}(?:/{_COMPONENT})*(?::\w[\w.-]{{0,127}})?(?:@(?:{_DIGEST}))?", re.A)


def is_valid_image(text: str) -> bool:
    return len(text) <= _LONGEST and bool(_REFERENCE.fullmatch(text))
