import tarfile

import pytest

from chartlint import __version__
from chartlint.documents.reader import read_one
from scripts.build_release import mismatches, package_chart


def test_only_the_projects_version_can_be_released():
    assert mismatches(f"v{__version__}") == []
    assert len(mismatches(__version__)) == len(mismatches(f"v{__version__}1")) == 4


@pytest.mark.parametrize(("registry", "image"), [("", "chartlint"), ("example.com/acme", "example.com/acme/chartlint")])
def test_the_chart_names_the_image_that_is_pushed(tmp_path, registry, image):
    package_chart(tmp_path, registry)

    with tarfile.open(tmp_path / f"chartlint-{__version__}.tgz") as archive:
        values = read_one(archive.extractfile("chartlint/values.yaml").read().decode()).value
    assert values["image"]["repository"] == image
