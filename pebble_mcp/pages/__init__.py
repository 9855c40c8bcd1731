"""The templates and the style that the console and the HTML reports share.

Every value is escaped, and the policy lets a page load nothing from elsewhere.
"""

import base64
import hashlib
from functools import cache
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

_STYLE = Markup((files(__name__) / "style.css").read_text(encoding="utf-8"))
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
POLICY = f"default-src 'none'; base-uri 'none'; style-src 'sha256-{_STYLE_HASH}'"
"""A page adds where its pictures and scripts may come from."""


def render(template: str, package: str = __name__, /, **values: object) -> bytes:
    """A template from `package`'s folder `templates`, which may extend the shared ones."""
    return _environment(package).get_template(template).render(values).encode(errors="replace")


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__name__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(style=_STYLE, policy=POLICY)
    environment.filters["thousands"] = "{:,}".format
    environment.filters["code"] = _with_code
    return environment


def _with_code(text: str) -> Markup:
    """Our own messages put commands in backticks."""
    spans = enumerate(text.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(it) if at % 2 else it for at, it in spans)
