import subprocess
from pathlib import Path

import pytest

from qalab.labs.testgen.pycode.project import find_files, read_source
from qalab.labs.testgen.subjects import find_subjects

CODE = "def fee(n):\n    return n\n"


@pytest.fixture(autouse=True)
def _project(write, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    write("setup.py", "")
    write("src/shop/__init__.py", CODE)
    write("src/shop/fees.py", CODE)


def imported(file="src/shop/fees.py", tests="tests/test_it.py"):
    source, _ = read_source(file, Path(tests))
    return source.import_name, source.search_path


def test_a_module_has_its_real_name_and_a_way_to_it_where_pytest_has_none(write):
    write("src/plain/rates.py", CODE)
    assert imported() == ("shop.fees", "../src")
    assert imported("src/shop/__init__.py") == ("shop", "../src")
    assert imported("src/plain/rates.py") == ("plain.rates", "../src")
    assert imported(tests="src/test_it.py") == ("shop.fees", None)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[tool.pytest.ini_options]\npythonpath = ["src"]'),
        ("pyproject.toml", '\ufeff[tool.pytest]\r\npythonpath = ["src"]\r\n'),
        ("pytest.ini", "[pytest]\npythonpath = . 'src'"),
        ("setup.cfg", "[tool:pytest]\npythonpath =\n    src"),
        (".venv/lib/python3.11/site-packages/shop.pth", "HERE/src"),
        (".venv/lib/python3.11/site-packages/__editable___shop_finder.py", "MAPPING = {'shop': 'HERE/src/shop'}"),
    ],
)
def test_what_pytest_finds_needs_no_way_to_it(write, name, text):
    write(name, text.replace("HERE", str(Path.cwd())))
    assert imported() == ("shop.fees", None)


def test_the_code_gets_what_it_imports_or_names_and_nothing_else(write, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "lib")
    for name in ("lib/rates.py", "lib/unused.py", "src/shop/late.py", "src/shop/rates.json", "src/shop/keys.json"):
        write(name, "")
    write("src/shop/.env", "")
    write(".venv/lib/python3.11/site-packages/kit-1.dist-info/RECORD", "")
    write("src/shop/fees.py", f"import rates\nNAMES = 'rates.json', '.env', 'shop.late'\n{CODE}")
    source, _ = read_source("src/shop/fees.py")
    assert sorted(source.siblings) == ["rates.py", "shop/__init__.py", "shop/late.py", "shop/rates.json"]
    assert str(Path(".venv/lib/python3.11/site-packages").resolve()) in source.libraries


def test_a_package_or_a_module_can_be_named_as_it_is_imported(write):
    write("src/shop/tests/test_fees.py", CODE)
    assert [each.name for each in find_files("shop")] == ["__init__.py", "fees.py"]
    assert [each.name for each in find_files("shop.fees::fee")] == ["fees.py"]
    assert find_files("shop.nothing") is find_files(CODE) is None


def test_private_files_are_withheld_even_where_the_code_names_them(write):
    subprocess.run(["git", "init", "-q"], check=True)
    write(".gitignore", "local.toml\n")
    private = dict.fromkeys(
        ("prod.env", "signing.pem", "id_rsa", "secrets/db.json", "api_token.txt", "local.toml"), "x"
    )
    private |= {"db.yaml": "user: ann\r\npassword: hunter2\r\n", "db.json": '{"url": "postgres://ann:hunter2@db/shop"}'}
    private |= {"signer.txt": "-----BEGIN PRIVATE KEY-----\nMIIEvQ\n-----END PRIVATE KEY-----\n"}
    for name, text in (private | {"rates.json": '{"usd": 2}', "keywords.txt": "if"}).items():
        write(f"src/shop/data/{name}", text)
    write("src/shop/fees.py", f"FOLDER = 'data'\n{CODE}")
    source, _ = read_source("src/shop/fees.py")
    assert sorted(source.siblings) == ["shop/__init__.py", "shop/data/keywords.txt", "shop/data/rates.json"]
    assert sorted(source.withheld) == sorted(f"shop/data/{name}" for name in private)


def test_a_folder_with_installs_beside_a_secret_is_not_shown_whole(write):
    write("lambda/kit-1.dist-info/RECORD", "")
    write("lambda/.env", "")
    write("lambda/handler.py", CODE)
    source, _ = read_source("lambda/handler.py")
    assert str(Path("lambda").resolve()) not in source.libraries


@pytest.mark.parametrize(("earlier", "file"), [("shop.fees", "test_fees.py"), ("bank.fees", "test_shop_fees.py")])
def test_the_tests_of_another_module_of_the_same_stem_are_not_written_over(write, earlier, file):
    write("tests/test_fees.py", f'"""Tests of {earlier}. Written by qalab testgen."""\n')
    (subject,), _ = find_subjects("shop.fees", Path("tests"), None, None)
    assert subject.output == Path("tests", file)
