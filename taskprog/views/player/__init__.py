"""The widget that plays a recording beside the estimate."""
