"""Looking inside the pipeline, in a notebook: see docs/teaching.md."""

from .animation import Convergence, convergence, triple_junction
from .comparison import Comparison, compare
from .linked_panes import Panes, panes

__all__ = ["Comparison", "Convergence", "Panes", "compare", "convergence", "panes", "triple_junction"]
