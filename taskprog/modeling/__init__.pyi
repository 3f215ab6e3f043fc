from .example import Example as Example
from .paper.model import StateModel as StateModel
from .task import Task as Task
from .paper.threshold import Calibration as Calibration
