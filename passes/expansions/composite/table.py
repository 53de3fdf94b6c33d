"""The table that the files of this folder fill."""

from silad.passes.expansions.table import Expansions

COMPOSITE = Expansions()
