import pickle
import shutil
import sys

import pytest

from muav_mec.user_code import read_code

FILES = {
    "mine.py": "import json, numpy\nfrom parts import scale\ndef value():\n"
    "    import loose.offset, elsewhere\n    return scale.SCALE + loose.offset.OFFSET + elsewhere.MORE",
    "parts/__init__.py": "",
    "parts/scale.py": "from .sign import SIGN\nSCALE = 10 * SIGN",
    "parts/sign.py": "SIGN = 2",
    "loose/offset.py": "OFFSET = 3",
    "unused.py": "raise SystemExit",
    "../library/elsewhere.py": "MORE = 100",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / "code" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "code" / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "library")
    monkeypatch.setattr(sys, "meta_path", [each for each in sys.meta_path if not hasattr(each, "serve")])
    return tmp_path / "code"


def test_reading_finds_the_users_own_modules_and_no_library(folder):
    files = {source.path for source in read_code("mine.py:value", folder).sources}
    assert files == {(folder / name).resolve() for name in FILES if name != "unused.py"}


def test_code_runs_as_it_was_read_where_its_files_are_not(folder):
    sent = pickle.dumps(read_code("mine.py:value", folder))
    shutil.rmtree(folder)
    assert pickle.loads(sent).run("function")() == 123


def test_an_edit_of_an_imported_module_takes_effect_at_once(folder):
    assert read_code("mine.py:value", folder).run("function")() == 123
    (folder / "parts/sign.py").write_text("SIGN = 5")
    assert read_code("mine.py:value", folder).run("function")() == 153
