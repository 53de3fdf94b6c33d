"""What each SIL instruction does at lowering time, a family of instructions per file."""
