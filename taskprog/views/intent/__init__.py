"""The figures and the widget of handover cues."""
