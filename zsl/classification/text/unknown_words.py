"""What to do about a description that has no word in common with the seen ones."""

import warnings
from collections.abc import Sequence

from zsl.errors import ZslError, ZslWarning, listed


def report_unknown(names: Sequence[object], strict: bool) -> None:
    fault = f"The description of {listed(names)} has no word that the model knows"
    if strict:
        raise ZslError(f"{fault}. Describe it in the kind of words that describe the seen classes.")
    warnings.warn(f"{fault}, so its classifier is neutral.", ZslWarning, stacklevel=3)
