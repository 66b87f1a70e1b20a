import json
import shlex

from tests.support.cli import chart, check, commit, run, write

POD = """\
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: web:1
"""
MOUNT = """\
      {{- if .Values.journal.enabled }}
      volumeMounts: [{name: journal, mountPath: /journal}]
      {{- end }}
  {{- if not .Values.scratch.enabled }}
  volumes: [{name: journal, emptyDir: {}}]
  {{- end }}
"""
TOLERATIONS = """\
  {{- with .Values.tolerations }}
  tolerations:
    {{ toYaml . }}
  {{- end }}
"""
VALUES = "journal: {enabled: false}\nscratch: {enabled: false}\nextra: {enabled: false}\ntolerations: []\n"
EXTRA = "{{ if .Values.extra.enabled }}\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: extra}\n{{ end }}\n"
TWO_SWITCHES = {"values.yaml": VALUES, "templates/pod.yaml": POD + MOUNT, "templates/extra.yaml": EXTRA}
ONLY = ("--select", "chart", "--kube-version", "1.34")


def test_each_fault_is_a_warning_with_the_fewest_values_that_show_it(tmp_path):
    write(tmp_path, chart(TWO_SWITCHES | {"templates/pod.yaml": POD + MOUNT + TOLERATIONS}))

    report = check(tmp_path, "--explore", "--kube-version", "1.34")

    assert report.code == 0
    assert [(rule, level) for rule, level, _ in report.brief] == [
        ("chart/invalid-field", "warning"),
        ("chart/template-error", "warning"),
    ]
    mount, tolerations = report.findings
    assert mount.at == "templates/pod.yaml:10"
    assert mount.message.startswith("with --set journal.enabled=true,scratch.enabled=true, Pod web cannot be installed")
    assert {assignment.partition("[")[0] for assignment in tolerations.set} == {"tolerations"}
    again = check(tmp_path, *ONLY, "--set", ",".join(tolerations.set))
    assert again.brief == [("chart/template-error", "error", tolerations.at)]


def test_what_the_user_has_to_give_is_no_fault_but_a_key_that_no_user_knows_is(tmp_path):
    pod = """\
  {{- if .Values.backup.enabled }}
  hostname: {{ required "give a bucket" .Values.backup.bucket }}
  {{- end }}
  {{- with .Values.deadline }}
  activeDeadlineSeconds: {{ . }}
  {{- end }}
  {{- with .Values.rank }}
  priority: {{ . }}
  {{- end }}
  volumes:
  {{- if .Values.tls.enabled }}
    - name: tls
      secret:
        secretName: {{ .Values.tls.secret }}
  {{- end }}
  {{- if .Values.data.enabled }}
    - name: data
      persistentVolumeClaim:
        claimName: {{ .Values.data.name }}
  {{- end }}
"""
    values = "backup: {enabled: false}\ntls:\n  enabled: false\n  # secret: mine\ndata:\n  enabled: false\n  pvc: a\n"
    values += "deadline: ''\nrank: ''\n"
    write(tmp_path, chart({"values.yaml": values, "templates/pod.yaml": POD + pod}))

    assert [finding.set for finding in check(tmp_path, "--explore", *ONLY).findings] == [["data.enabled=true"]]


def test_a_subchart_is_switched_off_by_its_condition(tmp_path):
    files = {"values.yaml": "db: {enabled: true}", "templates/pod.yaml": POD + '  hostname: {{ include "db.host" . }}'}
    write(tmp_path, chart(files, dependencies=[{"name": "db", "version": "1.0.0", "condition": "db.enabled"}]))
    write(tmp_path, chart({"templates/_h.tpl": '{{ define "db.host" }}db{{ end }}'}, at="charts/db"))

    assert check(tmp_path, "--explore", *ONLY).only("chart/template-error").set == ["db.enabled=false"]


def test_the_summary_says_what_was_reached(tmp_path):
    helper = '{{ define "h" }}{{ if .root.Values.extra.enabled }}{{ end }}\n{{ if eq 1 2 }}{{ end }}{{ end }}'
    files = {"templates/extra.yaml": '{{ include "h" (dict "root" .) }}' + EXTRA, "templates/_h.tpl": helper}
    write(tmp_path, chart(files | {"values.yaml": VALUES}, at="web"))

    def last_line(*options):
        return run(tmp_path, "check", *ONLY, *options).stdout.splitlines()[-1]

    assert last_line() == "1 template rendered nothing; --explore tries other values"
    assert last_line("--explore") == "explored web: reached 2 of 3 branches (66%) in 2 renders"
    assert last_line("--explore", "--explore-budget=1").endswith("in 1 render; raise --explore-budget to try more")
    (explored,) = json.loads(check(tmp_path, *ONLY, "--explore").stdout)["explored"]
    assert [(branch["file"], branch["line"]) for branch in explored["unreached"]] == [("web/templates/_h.tpl", 2)]


def test_a_change_explores_its_own_charts_and_keeps_old_faults_apart(tmp_path):
    commit(tmp_path, chart(TWO_SWITCHES, at="web") | chart(TWO_SWITCHES, at="other"))
    write(tmp_path, {"web/templates/pod.yaml": POD + MOUNT + TOLERATIONS})

    report = check(tmp_path, *ONLY, "--base", "HEAD", "--only-new", "--explore-changed")

    assert [entry["chart"] for entry in json.loads(report.stdout)["explored"]] == ["web"]
    assert [finding.rule for finding in report.findings] == ["chart/template-error"]
    assert report.summary.in_base == 1
    assert "--explore-changed needs --base" in run(tmp_path, "check", "--explore-changed").stderr


def test_a_word_that_asks_for_an_old_api_or_for_the_users_own_secret_is_no_fault(tmp_path):
    secret = """\
      {{- if eq .Values.tls "existingSecret" }}
      envFrom: [{secretRef: {name: {{ .Release.Name }}-tls}}]
      {{- end }}
"""
    budget = '{{ if eq .Values.api "policy/v1beta1" }}\napiVersion: {{ .Values.api }}\nkind: PodDisruptionBudget\n'
    templates = {"templates/pod.yaml": POD + secret, "templates/pdb.yaml": budget + "metadata: {name: a}\n{{ end }}"}
    write(tmp_path, chart(templates | {"values.yaml": "{tls: none, api: none}"}))

    report = check(tmp_path, "--explore", "--select", "skew,reference")

    assert report.findings == []
    assert json.loads(report.stdout)["explored"][0]["unreached"] == []


def test_an_object_that_is_switched_off_is_missed_but_not_one_that_waits_for_its_content(tmp_path):
    def config_map(name, condition):
        return f"{{{{ if {condition} }}}}\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\n{{{{ end }}}}"

    pod = """\
      envFrom:
        - configMapRef: {name: {{ .Release.Name }}-db}
        {{- if .Values.access.enabled }}
        - configMapRef: {name: {{ .Release.Name }}-access}
        {{- end }}
"""
    files = {
        "values.yaml": "{db: {enabled: true}, access: {enabled: false, users: ''}}",
        "templates/pod.yaml": POD + pod,
        "templates/db.yaml": config_map("web-db", ".Values.db.enabled"),
        "templates/access.yaml": config_map("web-access", "and .Values.access.enabled .Values.access.users"),
    }
    write(tmp_path, chart(files))

    report = check(tmp_path, "--explore", "--select", "reference")

    assert [finding.set for finding in report.findings] == [["db.enabled=false"]]


def test_one_helper_that_breaks_two_objects_is_one_fault(tmp_path):
    pod = POD + '{{ include "spec" . }}\n'
    files = {
        "values.yaml": "{second: false, host: false}",
        "templates/_h.tpl": '{{ define "spec" }}{{ if .Values.host }}  hostname: true{{ end }}{{ end }}',
        "templates/a.yaml": pod,
        "templates/b.yaml": "{{ if .Values.second }}\n" + pod.replace("web", "second", 1) + "{{ end }}",
    }
    write(tmp_path, chart(files))

    assert check(tmp_path, "--explore", *ONLY).only("chart/wrong-type").set == ["host=true"]


def test_only_a_full_search_calls_a_baseline_entry_fixed(tmp_path):
    commit(tmp_path, chart(TWO_SWITCHES))
    assert "holds 1 finding" in run(tmp_path, "baseline", "--explore", *ONLY).stdout

    assert "holds 1 finding" in run(tmp_path, "baseline", *ONLY).stdout
    assert "holds 1 finding" in run(tmp_path, "baseline", "--prune", "--explore", "--explore-budget=1", *ONLY).stdout
    assert check(tmp_path, *ONLY).summary.mended_in_baseline == 0
    assert check(tmp_path, "--explore", *ONLY).summary.in_baseline == 1
    write(tmp_path, {"templates/pod.yaml": POD})
    assert "holds 0 findings" in run(tmp_path, "baseline", "--prune", "--explore", *ONLY).stdout


def test_only_a_search_calls_a_suppression_unused(tmp_path):
    comment = "# chartlint: ignore chart/invalid-field -- --explore sets both, and nobody else does\n"
    options = ("--select", "chart,suppression")
    write(tmp_path, chart(TWO_SWITCHES | {"templates/pod.yaml": comment + POD + MOUNT}))

    assert check(tmp_path, *options).findings == []
    assert check(tmp_path, "--explore", *options).summary.suppressed == 1
    write(tmp_path, {"templates/pod.yaml": comment + POD})
    assert check(tmp_path, "--explore", *options).brief == [("suppression/unused", "note", "templates/pod.yaml:1")]
    write(tmp_path, {"templates/pod.yaml": comment.replace("--explore", "a user") + POD + MOUNT})
    assert check(tmp_path, *options).brief == [("suppression/unused", "note", "templates/pod.yaml:1")]


def test_companions_that_are_hard_to_see_and_alternatives_are_no_faults(tmp_path):
    ingress = """\
{{ range $ingress := ternary (prepend .Values.more .Values.ingress) .Values.more .Values.ingress.enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  rules:
  {{- range $ingress.hosts }}
    - host: {{ .host | quote }}
  {{- end }}
{{ end }}
"""
    pod = """\
      volumeMounts:
        {{- if .Values.local }}
        - {name: local, mountPath: {{ .Values.configurationMountPath }}}
        {{- end }}
        {{- if .Values.generated }}
        - {name: generated, mountPath: {{ .Values.configurationMountPath }}}
        {{- end }}
  volumes:
    - {name: generated, emptyDir: {}}
    {{- if .Values.local }}
    - name: local
      hostPath:
        path: {{ .Values.configurationFolderPath | quote }}
    {{- end }}
"""
    values = (
        "{more: [], ingress: {enabled: false, hosts: }, local: false, generated: false, configurationMountPath: /a}"
    )
    files = {"values.yaml": values, "templates/pod.yaml": POD + pod, "templates/ingress.yaml": ingress}

    assert check(write(tmp_path, chart(files)), "--explore", *ONLY).findings == []


def test_the_printed_values_suit_a_shell_and_show_no_password(tmp_path):
    words = {"password": "Hunter2-77", "url": "db://web:Hunter2-78@db", "mode": "$(id) 'a',b", "binary": "a\\x00"}
    fields = (f'  {{{{ if eq .Values.{key} "{word}" }}}}{key}: 1{{{{ end }}}}\n' for key, word in words.items())
    values = "{password: a, url: a, mode: a, binary: ''}"
    write(tmp_path, chart({"values.yaml": values, "templates/pod.yaml": POD + "".join(fields)}))

    report = check(tmp_path, "--explore", "--select", "skew")

    printed = [shlex.split(finding.message.partition(", Pod")[0])[2:] for finding in report.findings]
    assert printed == [["password=***"], ["url=db://***@db"], ["mode=$(id) 'a'\\,b"]]
    assert printed == [finding.set for finding in report.findings]


def test_values_that_the_chart_only_passes_on_or_that_choose_argo_cd_are_no_faults(tmp_path):
    pod = """\
      env:
        {{- range $key, $value := .Values.environment }}
        - {name: {{ $key }}, value: {{ $value | quote }}}
        {{- end }}
  hostPID: {{ .Values.hostPID }}
  hostUsers: {{ .Values.hostUsers }}
"""
    job = """\
{{ if .Values.argo }}
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {argocd.argoproj.io/hook: PostSync}}
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: migrate, image: "web:{{ .Chart.Version }}"}]}
{{ end }}
"""
    worker = """\
{{ if .Values.worker }}
apiVersion: v1
kind: Pod
metadata: {name: worker}
spec:
  containers: [{name: worker, image: web}]
  imagePullSecrets:
    - name: {{ .Values.pullSecret }}
{{ end }}
"""
    values = "{environment: [], hostPID: false, hostUsers: true, argo: false, worker: false, pullSecret: ''}"
    templates = {"templates/pod.yaml": POD + pod, "templates/job.yaml": job, "templates/worker.yaml": worker}
    write(tmp_path, chart(templates | {"values.yaml": values}))

    assert check(tmp_path, "--explore", "--kube-version", "1.34").findings == []
