"""The `ad` dialect."""

from xdsl.ir import Dialect

from ad_dialect import functions, lanes, requests, tangents, tape

AD = Dialect(
    "ad",
    [*functions.OPS, *lanes.OPS, *requests.OPS, *tangents.OPS, *tape.OPS],
    [*functions.ATTRIBUTES, tape.TapeType],
)
