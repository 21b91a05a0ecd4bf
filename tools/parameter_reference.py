"""Writes the parameter lists in config/moving_bg.yaml and docs/node.md from the code. A test compares them."""

import itertools
import re
from pathlib import Path

import yaml

from moving_bg_ros.core.settings import PRESETS, SPECS, Spec
from moving_bg_ros.ros.options import OPTIONS

ROOT = Path(__file__).parents[1]
YAML_HEAD = """\
# Every parameter, at its default. Copy this file, edit it, and pass it as params_file:=FILE.
# What you set here applies on top of the preset. So the settings that presets choose, and those that launch
# arguments give, are commented out: left in, they would undo that choice.
/**:
  ros__parameters:
"""


def default_of(spec: Spec) -> str:
    return '""' if spec.default == "" else yaml.safe_dump(spec.default).splitlines()[0]


def allowed(spec: Spec) -> str:
    return " to ".join(map(str, spec.limits)) if spec.limits else ", ".join(spec.choices)


def about(spec: Spec) -> str:
    return spec.help + (f" ({allowed(spec)})" if allowed(spec) else "")


def yaml_entry(spec: Spec) -> str:
    chosen_elsewhere = spec.name in {"preset", *OPTIONS} or any(spec.name in preset for preset in PRESETS.values())
    return f"    # {about(spec)}\n    {'# ' * chosen_elsewhere}{spec.name}: {default_of(spec)}\n"


def table(specs: dict[str, Spec]) -> str:
    rows = [f"| `{name}` | `{default_of(spec)}` | {about(spec)} |\n" for name, spec in specs.items()]
    return "| parameter | default | meaning |\n| --- | --- | --- |\n" + "".join(rows)


def contents() -> dict[Path, str]:
    page = (ROOT / "docs/node.md").read_text(encoding="utf-8")
    usual = dict(itertools.takewhile(lambda item: item[0] != "model", SPECS.items()))  # The rest are for the papers.
    for marker, specs in (("settings", usual), ("options", OPTIONS)):
        page = re.sub(rf"(<!-- {marker}: make reference -->\n)(\|.*\n)*", rf"\g<1>{table(specs)}", page)
    listing = YAML_HEAD + "\n".join(map(yaml_entry, (SPECS | OPTIONS).values()))
    return {ROOT / "docs/node.md": page, ROOT / "config/moving_bg.yaml": listing}


if __name__ == "__main__":
    for path, text in contents().items():
        path.write_text(text, encoding="utf-8")
