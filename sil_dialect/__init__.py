"""
Swift's SIL as an xDSL dialect.

Each layer imports only those before it: `types`, `syntax`, `declarations`, `typesystem`, `ops`,
`mangling` and `ownership`, `dialect`, `text`.
"""
