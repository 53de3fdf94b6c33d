import json
import os
import subprocess
import sys

import numpy as np
import pytest

import silad
from silad.cli import main


@pytest.fixture
def command(capsys, functions_path):
    def run(name, *words, file=functions_path):
        status = main([name, str(file), *words])
        captured = capsys.readouterr()
        return status, captured.out + captured.err

    return run


def test_version_and_help(capsys):
    for words, shown in ((["--version"], silad.__version__), (["grad", "-h"], "examples:")):
        with pytest.raises(SystemExit, match="0"):
            main(words)
        assert shown in capsys.readouterr().out


def test_run(command, tmp_path):
    np.save(tmp_path / "x.npy", [2, 3])
    assert command("run", "products", str(tmp_path / "x.npy"), "-5e-1") == (0, "[-1.0, -3.0]\n")


def test_grad(command):
    assert command("grad", "power", "2", "3", ".5") == (0, "value = 4.0\nd/dx = 6.0\nd/dy = 8.0\n")
    _, text = command("grad", "--json", "power", "2", "3", "--wrt", "y", "-Infinity")
    assert json.loads(text) == {"value": "-Infinity", "wrt": [2], "gradient": [8]}


def test_check(command):
    status, text = command("check", "positive", "2")
    assert (status, text.count("ok ")) == (0, 2)
    status, text = command("check", "misregistered", "2", "--json")
    assert (status, json.loads(text)["agrees"]) == (1, False)


def test_a_diagnostic_shows_the_line(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "-bad é.mlir").write_text("func.func @f() {\n\t%x = nonsense\n}\n")
    assert command("run", "f", file="-bad é.mlir") == (
        1,
        "./-bad é.mlir:2:7: error: unknown operation nonsense\n\t%x = nonsense\n\t     ^\n",
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run"], "there is no top-level code; name a function: power, several"),
        (["run", "power", "[1,"], "argument 0, '[1,', is neither JSON nor"),
        (["run", "power", "absent.npy"], "absent.npy: error: No such file"),
        (["run", "positive", "-1"], "x must be positive"),
        (["grad", "power", "--wrt", "z"], "it takes: x, n, y"),
        (["compile", "--grad", "power", "--target", "mips", "-o", "k.o"], "unknown target 'mips'"),
        (["compile", "--grad", "power", "--cpu", "abacus", "-o", "k.o"], "'abacus' is not a CPU"),
        (["compile", "--grad", "power", "--symbol", "a b", "-o", "k.o"], "cannot name a C func"),
    ],
)
def test_misuse(command, words, message):
    status, text = command(*words)
    assert status == 1
    assert message in text


def test_explain(command):
    report = json.loads(command("explain", "power", "--wrt", "x", "--json")[1])
    assert [line["line"] for line in report["lines"] if "arith.mulf" in line["active"]] == [6]
    assert [(loop["line"], loop["bytes_per_iteration"]) for loop in report["loops"]] == [(5, 8)]
    assert "Nothing is taped." in command("explain", "power", "--wrt", "y")[1]


def test_a_graph_quotes_the_source(command, tmp_path):
    path = tmp_path / "f.mlir"
    path.write_text(
        'func.func @f(%x: f64) -> f64 {\n%y = math.sin %x : f64 // "]; \\N\nreturn %y : f64 }'
    )
    graph = command("explain", "f", "--dot", file=path)[1]
    assert r'f64 // \"]; \\N\l"];' in graph
    assert "n0 -> n1;" in graph


def test_odd_files(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "zip.npy").write_bytes(b"PK\x03\x04 and no more")
    (tmp_path / "loop.o").symlink_to("loop.o")
    assert "neither JSON nor" in command("run", "positive", "zip.npy")[1]
    assert "loop.o: error: Too many" in command("compile", "--value", "positive", "-o", "loop.o")[1]
    assert command("compile", "--value", "positive", "-o", "-1.o") == (0, "")
    assert (tmp_path / "-1.h").exists()


def test_a_program_stops_when_its_reader_has_gone(tmp_path):
    path = tmp_path / "endless.mlir"
    path.write_text("""
    func.func @main() {
      cf.br ^again
    ^again:
      %text = rt.string "again"
      rt.print %text
      rt.release %text
      cf.br ^again
    }""")
    reader, writer = os.pipe()
    os.close(reader)
    words = [sys.executable, "-m", "silad", "run", path]
    done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE, timeout=60)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")
