"""Names that now live in `sample.py`. Import them from there."""

from margins.inputs.sample import Encoding, as_table, with_declared_levels

__all__ = ["Encoding", "as_table", "with_declared_levels"]
