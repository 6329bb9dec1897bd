"""The errors and warnings that zsl raises."""

import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any


class ZslError(ValueError):
    """Bad input or settings. The message is one line that names the cause and what to do."""


class SettingError(ZslError):
    """An argument, flag or config value is out of range, or does not go with another."""


class DataError(ZslError):
    """The given arrays, labels, descriptions or runs cannot be used as they are."""


class UnknownNameError(DataError):
    """A class, column or category was named that the model or the table does not have."""


class AmbiguousInputError(DataError):
    """The input has more than one reading. The message names the option that chooses."""


class UnreadableFileError(DataError):
    """A file is missing, damaged, or in no form that zsl reads."""


class LimitError(DataError):
    """The input is larger than a stated limit, or than the memory at hand."""


class UnsupportedError(ZslError):
    """The input is sound, but it needs something that zsl or this model does not implement."""


class MissingDependencyError(ZslError):
    """An optional library is not installed."""

    def __init__(self, purpose: str, extra: str) -> None:
        super().__init__(f'{purpose} needs the {extra!r} extra. In your clone, run: pip install ".[{extra}]"')
        self._arguments = purpose, extra

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), self._arguments


class DownloadError(ZslError):
    """A data set or checkpoint could not be fetched, or is not the one that was pinned."""


class ModelFileError(ZslError):
    """A saved model is missing, damaged, or of a newer format."""


class OutputError(ZslError):
    """An output cannot be written, or would replace something that must be kept."""


class ZslWarning(UserWarning):
    """The work goes on, but its result deserves a second look."""


class DataWarning(ZslWarning):
    """Part of the input was left out, or looks like a mistake."""


class NearNameWarning(DataWarning):
    """A label made a new class, and may be a slip for one that the model had."""


class ConvergenceWarning(ZslWarning):
    """A solver stopped before it met its tolerance."""


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """Yield a list that gains the text of each of our warnings, for a report. They are still shown."""
    messages: list[str] = []
    with warnings.catch_warnings():
        warnings.simplefilter("always", ZslWarning)
        show = warnings.showwarning

        def record(message: Warning | str, category: type[Warning], *where: Any) -> None:
            if issubclass(category, ZslWarning) and str(message) not in messages:
                messages.append(str(message))
            show(message, category, *where)

        warnings.showwarning = record  # type: ignore[assignment]
        yield messages


def listed(names: Iterable[object], most: int = 5) -> str:
    """The first few names, quoted, for a one-line message."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def check_number(name: str, value: object, above: float = -math.inf, least: float = -math.inf) -> None:
    """Refuse a setting that is not a finite number in its range."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and number > above and number >= least):
        floor = (
            f" above {above:g}" if above > -math.inf else f", {least:g} or more" if least > -math.inf else ""
        )
        raise SettingError(f"{name} must be a number{floor}, not {value!r}.")
