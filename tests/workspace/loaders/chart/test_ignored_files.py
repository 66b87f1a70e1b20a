"""A chart sees no file that git ignores."""

import zlib

from chartlint.system.directories import cache_directory
from tests.support.cli import chart, check, commit, git, run, write
from tests.support.samples import config_map, rendered_data

SECRET = "TOKEN=hunter2-of-the-job"
SHOWS_FILES = {"templates/a.yaml": config_map(files='{{ (.Files.Glob "**").AsConfig | quote }}')}


def seen(root, *arguments):
    return rendered_data(root, *arguments)["settings"]["files"]


def test_a_link_to_an_ignored_file_leads_nowhere(tmp_path):
    failing = {"templates/b.yaml": '{{ fail (.Files.Glob "**").AsConfig }}', "ci/a-values.yaml": "a: b"}
    write(tmp_path, chart(failing | {"own.txt": "visible"}, "web") | {"common/a.txt": "tracked"})
    for number, target in enumerate(["../.env", "../private", "../private/key", "../common", "../clone"]):
        (tmp_path / "web" / f"link-{number}").symlink_to(target)
    commit(tmp_path, {".gitignore": ".env\n/private/\n/clone\n"})
    write(tmp_path, dict.fromkeys([".env", "web/.env", "private/key", "common/.env"], SECRET))
    commit(tmp_path / "clone", {"key": SECRET})

    report = check(tmp_path)

    assert "visible" in report.stdout
    assert "hunter2" not in report.stdout
    stored = (path.read_bytes() for path in cache_directory().rglob("*") if path.is_file())
    cached = [zlib.decompress(data) for data in stored if data]  # the cache's marker file is empty
    assert b"visible" in b"".join(cached)
    assert b"hunter2" not in b"".join(cached)


def test_tracked_and_new_files_are_seen(tmp_path):
    commit(tmp_path, chart(SHOWS_FILES | {"forced.log": "a"}, "web"))
    commit(tmp_path, {".gitignore": "*.log"})
    write(tmp_path, {"web/new.txt": "b", "web/other.log": "c"})
    assert seen(tmp_path) == "forced.log: a\nnew.txt: b"


def test_a_chart_that_is_ignored_as_a_whole_or_outside_git_sees_its_own_files(tmp_path):
    files = chart(SHOWS_FILES | {"own.txt": "a"}, "build/web")
    commit(tmp_path / "repository", {".gitignore": "build\n.env", ".env": SECRET} | files)
    (tmp_path / "repository/build/web/link").symlink_to("../../.env")
    assert seen(tmp_path / "repository", "build/web") == seen(write(tmp_path / "plain", files)) == "own.txt: a"


def test_an_ignored_chart_is_no_dependency(tmp_path):
    dependency = {"name": "private", "version": "1.0.0", "repository": "file://../private"}
    hidden = chart({"templates/a.yaml": config_map(token=SECRET)}, "private")
    commit(tmp_path, chart(at="web", dependencies=[dependency]) | hidden | {".gitignore": "/private"})
    assert "hunter2" not in run(tmp_path, "render", "--offline").stdout
    assert (check(tmp_path).findings, [entry.subject for entry in check(tmp_path).unchecked]) == ([], ["web"])


def test_a_change_cannot_reveal_a_file_by_editing_gitignore(tmp_path):
    commit(tmp_path, {".gitignore": ".env", ".env": SECRET})
    write(tmp_path, chart({"templates/a.yaml": '{{ fail (print "got " (.Files.Get "link")) }}'}, "web"))
    (tmp_path / "web" / "link").symlink_to("../.env")
    git(tmp_path, "rm", "--quiet", ".gitignore")
    assert "hunter2" in check(tmp_path).stdout
    assert "hunter2" not in check(tmp_path, "--base", "HEAD").stdout
