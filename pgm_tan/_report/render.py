"""Plain data to HTML, with the styles and the scripts inside it."""

import base64
import hashlib
import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from markupsafe import Markup

from pgm_tan._views.templating import render

_STYLES = ("page", "verdict", "network", "figures", "print")
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+)\.js";\n', re.MULTILINE)


def render_page(contents: Mapping[str, Any]) -> str:
    """Make the report. Its policy lets a browser run this one script, and fetch nothing."""
    script = "\n".join(_IMPORT.sub("", _read(f"scripts/{name}.js")) for name in _modules("main"))
    style = "\n".join(_read(f"styles/{name}.css") for name in _STYLES)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    inline = {"script": Markup(script), "style": Markup(style), "digest": digest}
    return render(__package__, "page.html", **inline, **contents)


def _modules(name: str) -> list[str]:
    """List a module after those that it imports. Inside a page they must be one script."""
    imported = _IMPORT.findall(_read(f"scripts/{name}.js"))
    return list(dict.fromkeys([*(each for other in imported for each in _modules(other)), name]))


@cache
def _read(path: str) -> str:
    return files(__package__).joinpath(path).read_text("utf-8")
