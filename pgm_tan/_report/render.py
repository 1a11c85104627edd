"""Plain data to HTML, with the styles and the scripts inside it."""

import base64
import hashlib
import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

_STYLES = ("page", "verdict", "network", "figures", "print")
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+)\.js";\n', re.MULTILINE)


def render_page(contents: Mapping[str, Any]) -> str:
    """Make the report. Its policy lets a browser run this one script, and fetch nothing."""
    script = "\n".join(_IMPORT.sub("", _read(f"scripts/{name}.js")) for name in _modules("main"))
    style = "\n".join(_read(f"styles/{name}.css") for name in _STYLES)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return render("page", script=Markup(script), style=Markup(style), digest=digest, **contents)


def render(template: str, **values: Any) -> str:
    """Fill a template, in which every value is escaped."""
    return _environment().get_template(f"{template}.html").render(values)


def _modules(name: str) -> list[str]:
    """List a module after those that it imports. Inside a page they must be one script."""
    imported = _IMPORT.findall(_read(f"scripts/{name}.js"))
    return list(dict.fromkeys([*(each for other in imported for each in _modules(other)), name]))


@cache
def _read(path: str) -> str:
    return files(__package__).joinpath(path).read_text("utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
