"""The line that says why a note came up."""

from orrery.core.printing import clip, one_line
from orrery.core.settings import Settings
from orrery.recall_core.result import Breakdown

_LINE_LIMIT = 100
_PREFIX = "reason: "
_DOMINANCE_CLOSENESS = 0.5
_WEAK_CLOSENESS = 0.3
_LEAST_KEYWORD = 0.1


def is_dominance_artifact(why: Breakdown, settings: Settings) -> bool:
    heavy = why.mass >= settings.reason_dominance_mass_threshold
    return heavy and why.embedded and why.closeness < _DOMINANCE_CLOSENESS


def _by_slot(why: Breakdown) -> tuple[str, str] | None:
    """For a note that came up some other way than by its score: what brought it, and a hint."""
    if why.always:
        return "marked `always`", "it holds for the whole session"
    if why.trigger is not None:
        origin = "inferred from its text" if why.trigger_inferred else "one of its triggers"
        return f"rule about `{one_line(why.trigger, 50)}`", origin
    if why.via_entity is not None:
        via = f"association via {one_line(why.via_entity, 32)}"
        return f"{via} + spread ({why.spread_score or 0:.2f})", "a lead, judge it yourself"
    if why.lensing_gap is not None:
        return f"past use (+{why.lensing_gap:.2f})", "used for prompts like this"
    if why.dormant_days is not None:
        return "dormant", f"unused for {why.dormant_days} days"
    if why.replaces is not None:
        return f"supersedes {one_line(why.replaces, 36)}", "the older note matched"
    if why.names_file is not None:
        return f"names {one_line(why.names_file, 40)}", "you are editing that file"
    return None


def _by_score(why: Breakdown, settings: Settings) -> tuple[str, str]:
    mass = "much used"
    if is_dominance_artifact(why, settings):
        return f"{mass} + low closeness ({why.closeness:.2f})", "possible dominance artifact"
    meaning = f"{'cue' if why.by_cue else 'meaning'} match ({why.closeness:.2f})"
    keyword = f"keyword match ({why.keyword:.2f})"
    has_words = why.keyword >= _LEAST_KEYWORD
    if why.margin <= 0:  # a high share of a few common words is still no strong match
        signs = [f"weak {meaning}"] if why.embedded else []
        if has_words or not signs:
            signs.append("some words in common")
        is_far = why.closeness < _WEAK_CLOSENESS and not has_words
        return " + ".join(signs), "little in common" if is_far else "not enough to be sure"
    if why.asked_for is not None:
        return f"rule about `{one_line(why.asked_for, 50)}`", "the prompt speaks of that"
    if why.keyword >= settings.reason_bm25_strong_threshold:
        signs, hint = [f"strong {keyword}"], "found by its words"
    elif not why.embedded:
        signs, hint = [keyword], "found by its words"
    else:
        signs = [meaning, keyword] if has_words else [meaning]
        hint = "close to one of its cues" if why.by_cue else "found by meaning"
    if why.mass >= settings.reason_dominance_mass_threshold:
        signs.append(mass)
    return " + ".join(signs[:2]), hint


def reason(why: Breakdown, settings: Settings) -> str:
    """`<signs> — <hint>`; with its prefix the line has at most 100 characters."""
    signs, hint = _by_slot(why) or _by_score(why, settings)
    return clip(f"{signs} — {hint}", _LINE_LIMIT - len(_PREFIX))


def reason_line(why: Breakdown, settings: Settings) -> str:
    return _PREFIX + reason(why, settings)
