"""The line that says why a note came up."""

from orrery.core.printing import clip, one_line
from orrery.core.settings import Settings
from orrery.recall_core.result import Breakdown

_LINE_LIMIT = 100
_PREFIX = "reason: "
_DOMINANCE_CLOSENESS = 0.5
_WEAK_CLOSENESS = 0.3


def is_dominance_artifact(why: Breakdown, settings: Settings) -> bool:
    heavy = why.mass >= settings.reason_dominance_mass_threshold
    return heavy and why.embedded and why.closeness < _DOMINANCE_CLOSENESS


def _by_slot(why: Breakdown, keyword: str, meaning: str, mass: str) -> tuple[str, str, str] | None:
    if why.via_entity is not None:
        spread = f"spread ({why.spread_score or 0:.2f})"
        return (
            f"association via {one_line(why.via_entity, 32)}",
            spread,
            "a lead, judge it yourself",
        )
    if why.lensing_gap is not None:
        return f"lensing (gap +{why.lensing_gap:.2f})", mass, "used for prompts like this"
    if why.dormant_days is not None:
        dominant = f"dormant (mass percentile {why.mass_percentile})"
        return dominant, keyword if why.keyword else meaning, f"unused for {why.dormant_days} days"
    if why.replaces is not None:
        return f"supersedes {one_line(why.replaces, 36)}", mass, "the older note matched"
    if why.names_file is not None:
        return f"names {one_line(why.names_file, 40)}", mass, "you are editing that file"
    return None


def reason(why: Breakdown, settings: Settings) -> str:
    """`<dominant> + <secondary> — <hint>`; with its prefix the line has at most 100 characters."""
    if why.always:
        return "marked `always` — it holds for the whole session"
    if why.trigger is not None:
        origin = "inferred from its text" if why.trigger_inferred else "one of its triggers"
        return f"rule about `{one_line(why.trigger, 50)}` — {origin}"
    heavy = why.mass >= settings.reason_dominance_mass_threshold
    strong = why.keyword >= settings.reason_bm25_strong_threshold
    mass = f"{'high' if heavy else 'low'} mass ({why.mass:.1f})"
    keyword = f"{'strong keyword' if strong else 'keyword'} match ({why.keyword:.2f})"
    meaning = f"{'cue' if why.by_cue else 'meaning'} match ({why.closeness:.2f})"
    if parts := _by_slot(why, keyword, meaning, mass):
        pass
    elif is_dominance_artifact(why, settings):
        parts = mass, f"low closeness ({why.closeness:.2f})", "possible dominance artifact"
    elif strong or not why.embedded:
        parts = keyword, mass, "found by its words"
    elif why.margin <= 0 and why.closeness < _WEAK_CLOSENESS:
        parts = f"weak {meaning}", keyword if why.keyword else mass, "little in common"
    else:
        hint = "close to one of its cues" if why.by_cue else "found by meaning"
        parts = meaning, keyword if why.keyword >= 0.1 else mass, hint
    return clip("{} + {} — {}".format(*parts), _LINE_LIMIT - len(_PREFIX))


def reason_line(why: Breakdown, settings: Settings) -> str:
    return _PREFIX + reason(why, settings)
