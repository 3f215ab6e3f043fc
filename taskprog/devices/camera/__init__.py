"""What a camera sees, found in a process of its own: a body, two hands, or a thumbnail."""
