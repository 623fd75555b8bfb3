"""How a command went, where its exit status does not tell."""

from orrery.core.actions import Ending
from orrery.core.patterns import lazy_pattern

_SUMMARY_CHARACTERS = 2_000
# "3 failed", "# fail 3", "Found 3 errors", and a line that begins with FAIL or FAILED.
_FAILURE = lazy_pattern(
    r"(?m)(?<![\w.])[1-9]\d* (?:fail(?:ed|ing|ures?)|errors?)\b"
    r"|\b(?:fail|[Ff]ailed:|[Ff]ailures:) +[1-9]|^\W*FAIL(?:ED)?\b"
)
_COLOUR = lazy_pattern(r"\x1b\[[\d;]*m")


def ending_by_output(ending: Ending, output: str) -> Ending:
    """Mark a command that did not fail if the end of its output reports a failure."""
    if ending not in (Ending.DONE, Ending.UNKNOWN):
        return ending
    summary = output[-_SUMMARY_CHARACTERS:]
    lowered = summary.lower()
    may_report = "fail" in lowered or " error" in lowered  # far cheaper than the pattern
    is_reported = may_report and _FAILURE.search(_COLOUR.sub("", summary))
    return Ending.SHOWED_FAILURE if is_reported else ending
