"""What y is, and what f means. Each task reads f from the entries that hold the rows' scores."""
