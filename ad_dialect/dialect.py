"""The `ad` dialect."""

from xdsl.ir import Dialect

from ad_dialect import contractions, functions, lanes, requests, tangents, tape

AD = Dialect(
    "ad",
    [*contractions.OPS, *functions.OPS, *lanes.OPS, *requests.OPS, *tangents.OPS, *tape.OPS],
    [*functions.ATTRIBUTES, tape.TapeType],
)
