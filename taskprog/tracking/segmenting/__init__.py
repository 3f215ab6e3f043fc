"""From a finished recording to its cycles, tasks and steps."""
