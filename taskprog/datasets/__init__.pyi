from .person import SyntheticPerson as SyntheticPerson
from .person import SyntheticRecording as SyntheticRecording
from .shifts import KITCHEN_TASKS as KITCHEN_TASKS
from .shifts import MAILROOM_TASKS as MAILROOM_TASKS
from .shifts import kitchen as kitchen
from .shifts import mailroom as mailroom
