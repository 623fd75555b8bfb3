"""Load and write YAML. It is slow to import, and a prompt on unchanged notes never needs it."""

import math
import re
from collections.abc import Mapping
from typing import Any

import frontmatter
import yaml
from frontmatter.default_handlers import YAMLHandler

_YAML = YAMLHandler()
# libyaml is ten times as fast, but recurses on the C stack, so it gets only short text.
_FAST_LIMIT = 4_000
_FAST_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# What every YAML reader takes for this very string, and not for a number, date or switch.
_PLAIN = re.compile(r"[^\W\d][\w ./()+-]*(?<! )|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TYPED = re.compile(r"(?i)true|false|yes|no|on|off|null|y|n")
_EMOJI = re.compile("[\U00010000-\U0010ffff]")  # PyYAML would escape these in double quotes


class Pattern(str):
    """A regular expression, in which every blank counts."""


class _Dumper(yaml.SafeDumper):
    """Indents lists, and writes each text on one line, in quotes where a reader might err."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_text(self, text: str) -> yaml.Node:
        text, quote = " ".join(text.split()), None
        if _TYPED.fullmatch(text) or not _PLAIN.fullmatch(text):
            quote = "'" if _EMOJI.search(text) else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, quote)

    def represent_pattern(self, text: Pattern) -> yaml.Node:
        quote = "'" if text.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), quote)


_Dumper.add_multi_representer(str, _Dumper.represent_text)
_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(Pattern, _Dumper.represent_pattern)
_STYLE: dict[str, Any] = {"Dumper": _Dumper, "sort_keys": False, "width": math.inf}


def load(text: str) -> Any:
    """Parse YAML, or return None. Every scalar stays a string, and an alias is not copied."""
    try:
        loader = _FAST_LOADER if len(text) <= _FAST_LIMIT else yaml.BaseLoader
        return _YAML.load(text, Loader=loader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        return None


def dump(values: dict[str, object]) -> str:
    return _YAML.export(values, **_STYLE)


def dump_note(values: Mapping[str, object], body: str) -> str:
    post = frontmatter.Post(body)
    post.metadata.update(values)
    return frontmatter.dumps(post, _YAML, **_STYLE) + "\n"
