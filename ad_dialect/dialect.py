"""The `ad` dialect."""

from xdsl.ir import Dialect

from ad_dialect import batching, contractions, functions, lanes, requests, segments, tangents, tape

AD = Dialect(
    "ad",
    [
        *batching.OPS,
        *contractions.OPS,
        *functions.OPS,
        *lanes.OPS,
        *requests.OPS,
        *segments.OPS,
        *tangents.OPS,
        *tape.OPS,
    ],
    [*functions.ATTRIBUTES, segments.ReadingAttr, tape.TapeType],
)
