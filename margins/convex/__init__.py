"""Any convex problem: stating, printing, dualising, solving and certifying it."""
