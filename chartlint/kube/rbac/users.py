"""The user names and groups that requests come with."""

_ACCOUNT = "system:serviceaccount:"


def account_user(namespace: str, name: str) -> str:
    return f"{_ACCOUNT}{namespace}:{name}"


def account_of(user: str) -> tuple[str, str] | None:
    """The namespace and name, if the user is a ServiceAccount."""
    namespace, _, name = user.removeprefix(_ACCOUNT).partition(":")
    return (namespace, name) if user.startswith(_ACCOUNT) and namespace and name else None


def groups_of(user: str) -> tuple[str, ...]:
    """The groups that the API server adds. A person may be in more."""
    account = account_of(user)
    of_accounts = ("system:serviceaccounts", f"system:serviceaccounts:{account[0]}") if account else ()
    return (*of_accounts, "system:authenticated")


def title_of_user(user: str) -> str:
    account = account_of(user)
    return f"ServiceAccount {account[0]}/{account[1]}" if account else f"user {user}"
