"""What can be said of a solved problem: its KKT table, Slater's condition, prices, fractions and uniqueness."""
