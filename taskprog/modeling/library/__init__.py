"""The library of tasks, its edits and its file."""
