"""What y is, and what f means. A task is one file here, which fills in the interface in `task`, and one estimator."""
