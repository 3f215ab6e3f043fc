"""The widget that records, marks and teaches."""
