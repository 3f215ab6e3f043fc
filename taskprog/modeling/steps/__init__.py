"""The default model of a task: a graph of steps, and a state for every tick of every example."""
