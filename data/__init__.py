"""The data files, installed as margins.data."""
