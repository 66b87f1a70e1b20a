from tests.support import cli

TEMPLATE = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ genPrivateKey "rsa" | splitList " " | rest | first | lower }}
"""


def test_a_slow_key_is_generated_only_where_it_can_be_printed(tmp_path):
    cli.write(tmp_path, cli.chart({"templates/key.yaml": TEMPLATE}))

    assert "name: ec\n" in cli.run(tmp_path, "render").stdout
    assert "name: rsa\n" in cli.run(tmp_path, "render", "--show-secrets").stdout
