import json
import re
import zipfile
from xml.etree import ElementTree

import pytest

from tests.support.needs import CHECKOUT
from tools import vsix
from werkmeister.base.release import __version__


@pytest.fixture
def archive(tmp_path):
    with zipfile.ZipFile(vsix.build(tmp_path)) as opened:
        yield opened


def test_the_manifest_has_repository_and_license_and_the_package_has_the_licence_file(archive):
    package = json.loads(archive.read("extension/package.json"))
    assert package["repository"]["url"].startswith("https://")
    assert f'license = "{package["license"]}"' in (CHECKOUT / "pyproject.toml").read_text()
    licence = ElementTree.fromstring(archive.read("extension.vsixmanifest")).findtext(".//{*}License")
    assert archive.read(licence) == (CHECKOUT / "LICENSE").read_bytes()


def test_the_package_is_whole_has_no_dependencies_and_is_of_this_release(archive):
    text = archive.read("extension/package.json").decode()
    package, names = json.loads(text), set(archive.namelist())
    assert package["version"] == __version__
    assert not [key for key in package if "dependencies" in key.lower()]
    assets = ElementTree.fromstring(archive.read("extension.vsixmanifest")).findall(".//{*}Asset")
    assert {asset.get("Path") for asset in assets} <= names
    assert {f"extension/{path}" for path in re.findall(r"\w+/\w+\.(?:js|svg)\b", text)} <= names
    source = "".join(archive.read(name).decode() for name in names if name.endswith(".js"))
    for module in re.findall(r'require\("(?!node:|vscode")(.+?)"\)', source):
        assert f"extension/src/{module.removeprefix('./')}.js" in names
