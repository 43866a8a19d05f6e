import pytest


@pytest.fixture
def workspace(tmp_path):
    """All that notes need: a folder with a workspace file."""
    (tmp_path / "x/.werkmeister/notes").mkdir(parents=True)
    (tmp_path / "x/.werkmeister/workspace.yml").write_text("feature: x\n")
    return tmp_path / "x"
