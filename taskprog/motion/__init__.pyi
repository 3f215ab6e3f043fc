from .files import read_recording as read_recording
from .recording import Recording as Recording
