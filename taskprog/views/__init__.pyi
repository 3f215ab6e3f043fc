from .cockpit import Cockpit as Cockpit
from .inspector import Inspector as Inspector
from .intent_explorer import IntentExplorer as IntentExplorer
from .intent_plots import plot_pattern_tree as plot_pattern_tree
from .intent_plots import plot_windows as plot_windows
from .player import Player as Player
from .preview import PathPreview as PathPreview
from .recorder import Recorder as Recorder
