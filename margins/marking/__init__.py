"""Marking a problem that a student wrote, by comparing it with the teacher's on many trials."""
