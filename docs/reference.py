"""Prints docs/stages.md from the stages' own help: make docs."""

import click

from sv.cli.main import SECTIONS, sv

print("# Stages\n\nEach is `sv NAME`, and `bin/NAME` in a recipe. `make docs` writes this page from their help.")
parent = click.Context(sv, info_name="sv", terminal_width=110)
for section in SECTIONS:
    print(f"\n## {section.title}")
    for name in section.stages.split():
        command = sv.get_command(parent, name)
        context = click.Context(command, parent, name, **command.context_settings)
        print(f"\n### {name}\n\n```text\n{command.get_help(context)}\n```")
