"""The recorder without its screen: capturing, marking, keeping and teaching a take."""
