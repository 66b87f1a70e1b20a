"""Which hosts in loopback and private networks a change may cause requests to."""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from chartlint.helm.errors import CannotRenderError
from chartlint.helm.remote.addresses import Url, resolves_to_private
from chartlint.helm.remote.helm_home import registries_with_login, saved_repositories


@dataclass(frozen=True)
class PrivateHosts:
    named_by_base: Callable[[], Iterable[str]]  # the URLs of chart repositories. It is slow, and seldom needed
    named_by_user: tuple[str, ...] = ()  # HOST or HOST:PORT

    def allows(self, url: Url, repository: Url) -> bool:
        """Whether `url` may be called. `repository` may have named it in a redirect, its index or a token challenge."""
        return self._is_in(url, repository, self._own_names) or self._is_in(url, repository, self._base_names)

    @staticmethod
    def _is_in(url: Url, repository: Url, names: set[str]) -> bool:
        # An internal repository may keep archives and tokens on other internal hosts. A public one may not: the author
        # of the change could have written its index.
        return url.authority in names or (_name_of(repository) in names and resolves_to_private(repository))

    @cached_property
    def _own_names(self) -> set[str]:
        registries = (f"oci://{host}" for host in (*self.named_by_user, *registries_with_login()))
        return _names_in([*registries, *(saved.url for saved in saved_repositories())])

    @cached_property
    def _base_names(self) -> set[str]:
        return _names_in(self.named_by_base())


def _names_in(repositories: Iterable[str]) -> set[str]:
    """The host of each, and the repository itself."""
    names = set()
    for repository in repositories:
        with contextlib.suppress(CannotRenderError):
            url = Url.parse(repository.replace("oci://", "https://", 1))
            names |= {url.authority, _name_of(url)}
    return names


def _name_of(repository: Url) -> str:
    """The host and path. A registry's URL has no path, so its name is its host."""
    return repository.authority + repository.path.rstrip("/")
