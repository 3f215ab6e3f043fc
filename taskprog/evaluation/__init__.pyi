from .protocol import calibrate as calibrate
from .protocol import evaluate as evaluate
from .results import Evaluation as Evaluation
