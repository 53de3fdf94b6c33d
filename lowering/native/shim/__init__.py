"""Swift source that registers compiled pullbacks, so that Swift's own `gradient(at:)` uses them."""
