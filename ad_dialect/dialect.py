"""The `ad` dialect."""

from xdsl.ir import Dialect

from ad_dialect import requests, tangents, tape

AD = Dialect("ad", [*requests.OPS, *tangents.OPS, *tape.OPS], [tape.TapeType])
