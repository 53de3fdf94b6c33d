"""What the SIL passes build with: places to insert at, lifetimes, copies of bodies, inlining."""
