import shutil
import textwrap

import pytest


@pytest.fixture(autouse=True, scope="package")
def cache_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SILAD_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session")
def write():
    """Writes files, by their paths below a folder."""
    if not (shutil.which("swift") and shutil.which("swiftc")):
        pytest.skip("needs a Swift toolchain")

    def write(folder, files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(textwrap.dedent(text).lstrip("\n"), "utf-8")
        return folder

    return write


@pytest.fixture(scope="session")
def manifest():
    def manifest(arguments, name="P", version="6.0"):
        head = f"// swift-tools-version:{version}\nimport PackageDescription\n"
        return f'{head}let package = Package(name: "{name}", {arguments})\n'

    return manifest
