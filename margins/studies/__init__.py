"""Studies of a classifier. Each takes an unfitted one, then the data, and leaves both unchanged."""
