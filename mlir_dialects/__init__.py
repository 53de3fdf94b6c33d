"""
Upstream MLIR, where xDSL lacks it or reads or prints it differently.

Each layer imports only those before it: `facts` and `constants`, `ops`, `syntax`, `text`, and
then `verification` and `xdsl_opt`.
"""
