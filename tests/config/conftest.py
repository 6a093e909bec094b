import pytest

from muav_mec.config.loading import load_with_site


@pytest.fixture
def from_file(tmp_path, write_yaml):
    """from_file(name, content, key, **keys) loads a scenario that has such a file under devices.KEY."""

    def load(name, content, key="layout", others=None, **keys):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        devices = {key: {"kind": "file", "path": name, **keys}, **(others or {})}
        return load_with_site(write_yaml("site.yaml", {"devices": devices})).scenario

    return load
