"""An error in one of chartlint's own files names the file, the line and what was meant."""

import pytest

RULE = "version: 1\nrules:\n- id: custom/a\n  match: {kinds: Pod}\n  message: m\n  schema:\n    required: [spec]\n"


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("excludes: [a]", "2: excludes is not a known key; did you mean exclude?"),
        ("kube-version: 1.30", "2: kube-version is not a known key; it belongs at target.kubernetes"),
        ("custom_rules: a", "2: custom_rules is not a known key; did you mean customRules?"),
        ("target:\n  kubernets: 1.30", "3: target.kubernets is not a known key; did you mean kubernetes?"),
        ("target:\n  k8s: 1.30", "3: target.k8s is not a known key; the keys here are kubernetes, flux, helm"),
        ("target:\n  flux:\n  - 2.7\n  - 1.0", "5: target.flux: give a Flux from 2.0 on"),
        ("target: 1.30", "2: target must be a map"),
        ("rules:\n  keep/moving: off", "3: there is no rule keep/moving; did you mean keep/moving-name?"),
        ("rules:\n  skew/on-hook: off", "3: there is no rule skew/on-hook; did you mean keep/on-hook?"),
        ("rules:\n  keep: warn", "3: rules.keep must be one of error, warning, note, on, off; did you mean warning?"),
        ("rules:\n  keep:", "3: rules.keep must be one of"),
        ("rules: {keep: off}\nrules: {skew: off}", "3: rules is given twice"),
        ("overrides:\n- path: a", "3: overrides[0].path is not a known key; did you mean paths?"),
        ("overrides:\n- paths: clusters/prd", "3: clusters/prd does not exist; did you mean clusters/prod?"),
        ("overrides:\n- paths: a\n  values: {a b: c}", "4: overrides[0].values.a b must be written like"),
        ("overrides:\n- paths: a\n  values: {a: /c}", "4: /c must be a path from the chart's directory"),
        ("apis: [example.com/v1]", "2: apis[0] must be written like monitoring.coreos.com/v1/ServiceMonitor"),
        ("exclude: ['a\\b']", "2: a\\b has a backslash; write paths with /"),
        ("exclude: ../a", "2: ../a is not a pattern of paths within the repository"),
        ("crds: cluster", "2: cluster does not exist; did you mean clusters?"),
        ("crds: clusters", "2: clusters holds no CustomResourceDefinition"),
        ("crds: ../outside", "2: ../outside lies outside the repository"),
        ("mirrors: link", "2: link lies outside the repository"),
        ("customRules: links", "2: links/rules.yaml is a link that leads outside"),
        ("consumers:\n- name: a\n  image: {name: b}", "3: consumers[0].needs is missing"),
        ("references:\n- {in: a.io/App, kind: Secret, path: a}", "3: references[0].path is not a known key"),
        ("references:\n- in: a.io/App", "3: references[0].kind is missing"),
        ("references:\n- {in: a.io/v1/App, kind: A}", "3: references[0].in must be written like example.com/Database"),
        ("references:\n- kind: A\n  in: [Pod, Job]", "4: Job needs its API group, as in batch/Job"),
        ("references:\n- {in: Pod, kind: A, at: 'a[0]'}", "3: references[0].at must be written like spec.users.*"),
        ("references:\n- {in: Pod, kind: A, typed: 1}", "3: references[0].typed must be true or false"),
        ("references:\n- {in: a.io/App, kind: A, key: a}", "3: references[0].key is checked only in a row with"),
        ("references:\n- {in: Pod, kind: A, port: a}", "3: references[0].port is checked only in a row with"),
        ("creators:\n- {by: App, kind: A, names: a}", "3: App needs its API group, as in example.com/App"),
        ("creators:\n- {by: Pod, kind: secret, names: a}", "3: creators[0].kind must be written like Secret"),
        ("creators:\n- {by: Pod, kind: A, names: ['{a']}", "3: creators[0].names[0] must be written like"),
        ("creators:\n- {by: Pod, kind: A, names: {a.b}}", "3: creators[0].names must be a text or a list"),
        ("exclude: a\n---\nexclude: b", "4: a second document starts here"),
        ("rules:\n\tkeep: off", "3: found character that cannot start any token"),
    ],
)
def test_an_error_in_the_config(repo, text, error):
    repo.write({"clusters/prod/a.txt": "", "../outside/rules.yaml": RULE, "links/a.txt": ""})
    (repo.root / "link").symlink_to("../outside")
    (repo.root / "links/rules.yaml").symlink_to("../../outside/rules.yaml")
    result = repo.config(text).run("check", "--offline")
    assert result.code == 2
    assert result.stderr.startswith(f".chartlint.yaml:{error}")


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("custom/a", "skew/a", "3: rules[0].id must be written like custom/team-label"),
        ("required", "requird", "7: requird is not a keyword that a rule's schema can have; did you mean required?"),
        (
            "required: [spec]",
            "spec: {}",
            "7: spec is not a keyword that a rule's schema can have; a field of the",
        ),
        ("[spec]", "spec", "7: schema.required is not valid JSON Schema"),
        ("required: [spec]", "pattern: '('", "7: schema.pattern is not valid JSON Schema"),
        ("required: [spec]", "$ref: other.json", "7: $ref must lead to a part of this schema"),
        ("required: [spec]", "$ref: '#/$defs/a'", "7: $ref must lead to a part of this schema"),
        ("Pod", "deployments", "4: deployments is not a built-in kind; did you mean Deployment?"),
        ("  message: m\n", "", "3: rules[0].message is missing"),
        ("[spec]\n", "[spec]\n" + RULE.partition("rules:\n")[2], "8: there is already a rule custom/a"),
    ],
)
def test_an_error_in_a_custom_rule(repo, old, new, error):
    result = repo.write({"rules.yaml": RULE.replace(old, new)}).config("customRules: rules.yaml").run("rules")
    assert result.stderr.startswith(f"rules.yaml:{error}")


@pytest.mark.parametrize("file", [".chartlint.yaml", "rules.yaml", ".chartlint-baseline.json"])
@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('{"version": 2, "unheard": 1}', "1: its format version is 2, and this chartlint reads up to 1; upgrade"),
        ("{}", "1: its format version is missing"),
        ("", "1: it is empty"),
    ],
)
def test_each_file_has_a_format_version(repo, file, text, error):
    repo.config("customRules: rules.yaml").write({"rules.yaml": RULE} | {file: text})
    assert repo.run("check", "--offline").stderr.startswith(f"{file}:{error}")


@pytest.mark.parametrize("file", [".chartlint.yaml", ".chartlint-baseline.json"])
def test_none_of_them_is_read_or_written_through_a_link_to_the_outside(repo, file):
    repo.write({"../outside": "version: 1\n"})
    (repo.root / file).symlink_to("../outside")
    assert repo.run("baseline", "--offline").stderr == f"{file}: it is a link that leaves the repository"


def test_a_broken_entry_of_the_baseline(repo):
    repo.write({".chartlint-baseline.json": '{"version": 1, "findings": [\n{"file": 3}]}'})
    assert repo.run("check").stderr.startswith(".chartlint-baseline.json:2: findings[0].file must be a text")
