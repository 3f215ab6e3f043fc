from .paper.ensemble import Trace as Trace
