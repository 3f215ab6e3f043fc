from .paper.ensemble import Trace as Trace
from .segmenting.segment import Segmented as Segmented
