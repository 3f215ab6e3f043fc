"""The paper's model of a task: features, a basis and a path of states."""
