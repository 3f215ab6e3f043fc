"""The widget that shows and edits a library."""
