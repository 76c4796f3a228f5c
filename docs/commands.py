"""Writes docs/commands.md from the commands' own help: `python -m docs.commands`."""

from pathlib import Path

import click

from tagstream_services.cli import main
from tagstream_services.cli.service_options import kafka, service

PAGE = Path(__file__).with_suffix(".md")
INTRODUCTION = """# Commands

Every command and option. Each option is also a variable: `--top-k` is `TAGSTREAM_TOP_K`. Results go to stdout,
and progress to stderr. `python -m docs.commands` writes this page from the code.
"""


def _options_added_by(decorator):
    return click.command()(decorator(lambda **_: None)).params


# These would repeat under most commands.
SHARED = {"Kafka's options": _options_added_by(kafka), "Services' options": _options_added_by(service)}


def _table(options, context):
    rows = ["| option | meaning |", "|---|---|"]
    for option in options:
        option.show_envvar, shown = False, option.show_envvar
        usage, meaning = (text.replace("|", "\\|") for text in option.get_help_record(context))
        option.show_envvar = shown
        rows.append(f"| `{usage}` | {' '.join(meaning.split())} |")
    return "\n".join(rows)


def _sections(command, path):
    context = click.Context(command, info_name=path)
    if isinstance(command, click.Group):
        for name, own in command.commands.items():
            yield from _sections(own, f"{path} {name}")
        return
    options, links = [param for param in command.params if isinstance(param, click.Option)], []
    for title, shared in SHARED.items():
        names = {option.name for option in shared}
        if names <= {option.name for option in options}:
            options = [option for option in options if option.name not in names]
            links.append(f"[{title}](#{_anchor(title)})")
    usage = " ".join([path, *command.collect_usage_pieces(context)])
    about = "\n".join(line.strip() for line in command.help.strip().splitlines())
    yield f"## {path.removeprefix('tagstream ')}\n\n`{usage}`\n\n{about}"
    if options:
        yield _table(options, context)
    if links:
        yield f"See also {' and '.join(links)}."


def _anchor(title):
    return title.lower().replace("'", "").replace(" ", "-")


def page():
    shared = [f"## {title}\n\n{_table(options, click.Context(main))}" for title, options in SHARED.items()]
    return "\n\n".join([INTRODUCTION.strip(), *_sections(main, "tagstream"), *shared]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
