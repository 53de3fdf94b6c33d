"""What SwiftPM decides, what is compiled again after an edit, and how faults are reported."""

import json
import os
import platform
import subprocess

import pytest

import silad
from silad.cli import main


def product(factor, name="f"):
    return f"public func {name}(_ x: Double) -> Double {{ x * {factor} }}\n"


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


def test_edits(write, manifest, tmp_path, cache_folder):
    library = 'products: [.library(name: "L", targets: ["L"])], targets: [.target(name: "L")]'
    targets = """dependencies: [.package(path: "../lib")], targets: [.target(
      name: "M", dependencies: [.product(name: "L", package: "lib")], swiftSettings: [%s])]"""
    chosen = "#if BIG\nlet k = 7.0\n#else\nlet k = 1.0\n#endif\n"
    write(tmp_path, {
        "lib/Package.swift": manifest(library, "lib"),
        "lib/Sources/L/L.swift": product(2, "g"),
        "app/Package.swift": manifest(targets % ""),
        "app/Sources/M/A.swift": "import L\n" + product("k * g(1) * h(1)"),
        "app/Sources/M/B.swift": chosen + product(3, "h"),
    })  # fmt: skip
    others = set(cache_folder.glob("packages/*/sil/*/*.sil"))

    def outputs():
        found = set(cache_folder.glob("packages/*/sil/*/*.sil")) - others
        return {(path, path.stat().st_mtime_ns) for path in found}

    def after(files):
        before = outputs()
        value = silad.load(write(tmp_path, files) / "app")["f"](1.0)
        return value, len(outputs() - before)

    assert after({}) == (6, 3)
    assert after({}) == (6, 0)
    assert after({"app/Sources/M/B.swift": chosen + product(5, "h")}) == (10, 1)
    assert after({"lib/Sources/L/L.swift": product(3, "g")}) == (15, 1)
    assert after({"app/Package.swift": manifest(targets % '.define("BIG")')}) == (105, 2)
    # A new file gives a better overload to a call in an old one.
    assert after({"app/Sources/M/C.swift": product(1, "g")})[0] == 35


def test_nothing_is_written_into_the_package(write, manifest, tmp_path):
    library = 'products: [.library(name: "L", targets: ["L"])], targets: [.target(name: "L")]'
    repository = write(tmp_path / "lib", {"Package.swift": manifest(library, "lib")})

    def git(*words):
        user = ["-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"]
        command = ["git", "-C", repository, *user, *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    git("init")
    for minor in (0, 1):
        write(repository, {"Sources/L/L.swift": product(2 + minor, "g")})
        git("add", ".")
        git("commit", "-m", "Release")
        git("tag", f"1.{minor}.0")
    targets = f"""dependencies: [.package(url: "{repository}", from: "1.0.0")], targets: [
      .target(name: "M", dependencies: [.product(name: "L", package: "lib")])]"""
    files = {
        "Package.swift": manifest(targets),
        "Sources/M/M.swift": "import L\n" + product("g(x)"),
    }
    package = write(tmp_path / "app", files)
    before = snapshot(package)
    assert silad.grad(silad.load(package)["f"])(1.0) == 6
    assert snapshot(package) == before

    state = {"revision": git("rev-parse", "1.0.0"), "version": "1.0.0"}
    pin = {"identity": "lib", "kind": "localSourceControl", "location": str(repository)}
    write(
        package, {"Package.resolved": json.dumps({"pins": [pin | {"state": state}], "version": 2})}
    )
    before = snapshot(package)
    assert silad.grad(silad.load(package)["f"])(1.0) == 4
    assert snapshot(package) == before


def plugin(script, output):
    return f"""
        import PackagePlugin
        @main struct Writer: BuildToolPlugin {{
          func createBuildCommands(context: PluginContext, target: Target) -> [Command] {{
            let input = context.package.directory.appending("factor.txt")
            let output = context.pluginWorkDirectory.appending("{output}")
            return [.buildCommand(
              displayName: "Writing", executable: Path("/bin/sh"),
              arguments: ["-c", #"{script}"#, input.string, output.string],
              environment: ["NAME": "factor"], inputFiles: [input], outputFiles: [output])]
          }}
        }}"""


def test_generated_sources(write, manifest, tmp_path):
    targets = """targets: [
      .plugin(name: "Writer", capability: .buildTool()),
      .plugin(name: "SiladPlugin", capability: .buildTool()),
      .target(name: "M", plugins: ["Writer", "SiladPlugin"])]"""
    write(tmp_path, {
        "Package.swift": manifest(targets, version="5.9"),
        "Plugins/Writer/P.swift": plugin('echo "let $NAME = $(cat "$0")" > "$1"', "Factor.swift"),
        "Plugins/SiladPlugin/P.swift": plugin("exit 1", "Derivatives.swift"),
        "Sources/M/M.swift": product("factor"),
        "factor.txt": "2.0",
    })  # fmt: skip
    assert silad.load(tmp_path)["f"](1.0) == 2
    assert silad.load(write(tmp_path, {"factor.txt": "3.0"}))["f"](1.0) == 3


def test_an_executable_in_swift_6(write, manifest, tmp_path, capfd):
    targets = 'targets: [.executableTarget(name: "my-app", resources: [.embedInCode("a.txt")])]'
    write(tmp_path, {
        "Package.swift": manifest(targets),
        "Sources/my-app/a.txt": "A",
        "Sources/my-app/App.swift": """
            @main struct App {
              static func main() { print(PackageResources.a_txt.map { 2 * Double($0) }) }
            }
            #if arch(x86_64)
            func f(_ x: Double) -> Double { x }
            #endif""",
    })  # fmt: skip
    assert main(["run", str(tmp_path), "--module", "my-app"]) == 0
    assert capfd.readouterr().out == "[130.0]\n"
    other = "aarch64" if platform.machine() == "x86_64" else "x86_64"
    output = str(tmp_path / "f.o")
    assert main(["compile", str(tmp_path), "--grad", "f", "--target", other, "-o", output]) == 1
    assert "App.swift:4:1: error: swiftc decides this condition" in capfd.readouterr().err


def test_errors(write, manifest, tmp_path):
    with pytest.raises(silad.CompileError, match="the folder has no Package.swift"):
        silad.load(tmp_path)
    write(tmp_path, {"Package.swift": manifest("targets: nothing")})
    with pytest.raises(silad.CompileError, match=r"^\S*Package.swift:3:\d+: error: cannot find"):
        silad.load(tmp_path)
    files = {"Package.swift": manifest('targets: [.target(name: "M")]')}
    write(tmp_path, files | {"Sources/M/M.swift": "\n\n// One\n" + product("y")})
    with pytest.raises(silad.CompileError, match=r"^\S*M.swift:2:\d+: error: cannot find 'y'"):
        silad.load(tmp_path)


CHOSEN = "#if BIG\nlet k = 7.0\n#else\nlet k = 1.0\n#endif\n" + product("k")


def test_arguments_for_swiftc(write, tmp_path, capsys):
    path = write(tmp_path, {"f.swift": CHOSEN}) / "f.swift"
    assert silad.load(path)["f"](1.0) == 1
    assert silad.load(path, swiftc_args=["-D", "BIG", "-warnings-as-errors"])["f"](1.0) == 7
    assert main(["run", str(path), "-Xswiftc", "-DBIG", "f", "-2"]) == 0
    assert capsys.readouterr().out == "-14.0\n"
    with pytest.raises(TypeError, match="list of strings"):
        silad.load(path, swiftc_args="-DBIG")
    with pytest.raises(silad.CompileError, match="only a package has modules"):
        silad.load(path, target="M")


def test_a_description_needs_no_cache(write, tmp_path, monkeypatch):
    monkeypatch.setenv("SILAD_CACHE", "off")
    modules = [
        {"name": "B", "sources": ["b.swift"], "dependencies": ["A"]},
        {"name": "A", "sources": ["a.swift"], "flags": ["-DBIG"]},
    ]
    files = {"a.swift": CHOSEN, "b.swift": "import A\n" + product("f(x)", "g")}
    write(tmp_path, files | {"m.swiftmodules": json.dumps({"modules": modules})})
    assert silad.grad(silad.load(tmp_path / "m.swiftmodules")["g"])(2.0) == 28
    assert sorted(os.listdir(tmp_path)) == ["a.swift", "b.swift", "m.swiftmodules"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{\n,", ":2:1: error: Expecting"),
        ("[]", "expected 'modules' to be a list"),
        ('{"modules": [{"name": "A", "sources": [1]}]}', "expected 'sources' to list strings"),
        ('{"modules": [{"name": "A", "sorces": []}]}', "a module has no 'sorces'"),
        ('{"modules": [{"name": "A", "sources": [], "dependencies": ["B"]}]}', "'B' is not desc"),
        ('{"modules": [{"name": "A", "sources": [], "dependencies": ["A"]}]}', "A -> A"),
    ],
)
def test_faulty_descriptions(tmp_path, text, message):
    (path := tmp_path / "m.swiftmodules").write_text(text)
    with pytest.raises(silad.CompileError, match=message):
        silad.load(path)
