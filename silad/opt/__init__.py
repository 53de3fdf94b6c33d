"""What silad adds to a run of stock `xdsl-opt`. Every start imports this, so it loads little."""
