from .clock import Clock as Clock
from .clock import SimulatedClock as SimulatedClock
from .kinect import Kinect as Kinect
from .push import PushSource as PushSource
from .replay import Replay as Replay
from .source import Frame as Frame
from .source import Source as Source
from .source import SourceState as SourceState
