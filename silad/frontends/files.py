"""From the files that a user names to one source."""

from collections.abc import Sequence

from ad_dialect.errors import CompileError
from silad.frontends.sources import PathLike, Source, read_source


def read_files(paths: Sequence[PathLike], *, prefer_script: bool = False) -> Source:
    sources = [read_source(path) for path in paths]
    if not sources:
        raise ValueError("no file to load")
    if all(source.language == "swift" for source in sources):
        from silad.frontends.swiftc import emit_sil

        return emit_sil(sources, prefer_script=prefer_script)
    if len(sources) > 1:
        other = next(source for source in sources if source.language != "swift")
        raise CompileError(f"{other.name}: error: only .swift files can be loaded together")
    return sources[0]
