from .files import read_recording as read_recording
from .joints import BONES as BONES
from .joints import KINECT_JOINTS as KINECT_JOINTS
from .joints import canonical as canonical
from .recording import Recording as Recording
