from .cell import Cell as Cell
from .handover import Handover as Handover
from .log import read_handovers as read_handovers
from .loop import LoopTiming as LoopTiming
from .place import RobotPlace as RobotPlace
from .simulated import simulated_cell as simulated_cell
from .snapshot import CellState as CellState
from .snapshot import Snapshot as Snapshot
