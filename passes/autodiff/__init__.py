"""The differentiation of core IR: the engine, its rules, and the choices around it."""
