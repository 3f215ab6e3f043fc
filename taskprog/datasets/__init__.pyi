from .exercises import UI_PRMD_TASKS as UI_PRMD_TASKS
from .exercises import ui_prmd as ui_prmd
from .person import SyntheticPerson as SyntheticPerson
from .person import SyntheticRecording as SyntheticRecording
from .shifts import KITCHEN_TASKS as KITCHEN_TASKS
from .shifts import MAILROOM_TASKS as MAILROOM_TASKS
from .shifts import kitchen as kitchen
from .shifts import mailroom as mailroom
