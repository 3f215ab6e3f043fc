from .ensemble import Trace as Trace
