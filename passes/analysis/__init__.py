"""Facts about core IR. Each has one owner, which every pass asks."""
