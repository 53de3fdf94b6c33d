"""The differentiation engine, its rules and the simplifying passes."""
