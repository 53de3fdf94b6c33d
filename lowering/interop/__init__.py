"""What C and Swift programs need to call a compiled derivative."""
