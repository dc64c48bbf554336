"""Names that now live in `arrays.py`. Import them from there."""

from margins.inputs.arrays import as_pandas, in_order

__all__ = ["as_pandas", "in_order"]
