"""The cockpit, which runs a cell and teaches its arm a path."""
