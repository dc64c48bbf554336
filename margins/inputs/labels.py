"""Names that now live in `sample.py`. Import them from there."""

from margins.inputs.sample import as_labels, as_targets, classes_of

__all__ = ["as_labels", "as_targets", "classes_of"]
