"""One load-or-build function for each trained thing.

Each takes the taught definitions as arguments, defaulting to the package's. A notebook passes
its own cells' versions. Their code is part of the artifact's key, so an edit retrains, and the
edited model never reaches a notebook that did not ask for it.
"""

from sentx_utils.stages import decoding, editing, infilling, masking
from sentx_utils.stages.run import Run

__all__ = ["Run", "decoding", "editing", "infilling", "masking"]
