"""Swift's types and values at lowering time, each spread over a row of core types: its leaves."""
