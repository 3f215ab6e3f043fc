from .exercises import ui_prmd as ui_prmd
from .person import SyntheticPerson as SyntheticPerson
from .person import SyntheticRecording as SyntheticRecording
from .shifts import assembly as assembly
from .shifts import kitchen as kitchen
from .shifts import mailroom as mailroom
