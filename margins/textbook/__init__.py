"""The text's figures and printed results, behind `margins figures` and `margins reproduce`."""
