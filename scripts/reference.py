"""Write docs/commands.md from the commands' own --help. A test holds the page to it."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "src"))

import typer  # noqa: E402

from orrery.frontends.cli.main import app  # noqa: E402

HEAD = """# Commands

`scripts/reference.py` writes this page from `--help`. [Reference](reference.md) has the JSON keys.
"""


def sections(command: object, name: str) -> list[str]:
    children = getattr(command, "commands", None)
    if children is None:
        text = command.get_help(typer.Context(command, info_name=name, terminal_width=100))
        return [f"## {name}\n\n```\n{text}\n```\n"]
    shown = {key: child for key, child in children.items() if not child.hidden}
    return [text for key, child in shown.items() for text in sections(child, f"{name} {key}")]


def page() -> str:
    return "\n".join([HEAD, *sections(typer.main.get_command(app), "orrery")])


if __name__ == "__main__":
    (ROOT / "docs/commands.md").write_text(page(), "utf-8")
