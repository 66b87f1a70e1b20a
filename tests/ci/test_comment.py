"""The Action's comment, against a stand-in for GitHub's API."""

import pytest

from chartlint.ci.action.comment import CommentError, PullRequest
from tests.support.github_api import BOT, NUMBER, REPOSITORY, TOKEN, GitHub

PERSON, OTHER = {"login": "ada", "type": "User"}, {"login": "bob", "type": "User"}


def keep(github, text, key="job", token=TOKEN):
    PullRequest(github.url, REPOSITORY, NUMBER, token).keep_comment(key, text, "run")


@pytest.mark.parametrize("user", [BOT, PERSON])
def test_each_job_keeps_one_comment_of_its_own(user):
    with GitHub(user) as github:
        for _ in range(150):
            github.add("<!-- job -->\n\nquoted", OTHER)
        keep(github, "first")
        keep(github, "elsewhere", key="other job")
        keep(github, "second")
        keep(github, "second")

    assert github.writes == ["POST", "POST", "PATCH"]
    assert [comment["body"].split()[-1] for comment in github.comments[149:]] == ["quoted", "second", "elsewhere"]


def test_a_long_report_is_shortened_to_fit():
    with GitHub() as github:
        keep(github, "verdict\n\n<details>\n\n" + "é\n" * 70_000 + "\n</details>\n\n" + "- a highlight\n" * 9000)

    lines = github.comments[0]["body"].splitlines()
    assert (lines[2], lines[-3]) == ("verdict", "- a highlight")
    assert lines[-1] == "Shortened to fit. [The job's summary](run) has more."


@pytest.mark.parametrize(
    ("token", "cause"),
    [
        (TOKEN, "GitHub answers 403 Forbidden"),
        ("wrong", "GitHub answers 401"),
        ("two\nlines", "^the token or GitHub's"),
    ],
)
def test_a_token_that_may_not_write(token, cause):
    with GitHub(may_write=False) as github, pytest.raises(CommentError, match=cause):
        keep(github, "report", token=token)
    assert github.comments == []
