from .example import Example as Example
from .paper import StateModel as StateModel
from .task import Task as Task
from .threshold import Calibration as Calibration
