"""The app's settings page, with a browser and without, and the phone's storage."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pebble_mcp.devloop.phone import browser, control, page, settings
from pebble_mcp.devloop.phone.fields import as_text
from pebble_mcp.errors import quoted
from pebble_mcp.files import read_text
from pebble_mcp.flow.arguments import Argument, JsonOrFile, Rest, json_object
from pebble_mcp.flow.session import Session, Setup
from pebble_mcp.flow.table import Step, step
from pebble_mcp.flow.words import StepError, Words, quote, quote_if_needed


class _Value(Rest):
    """Kept as text, which the field then reads."""

    def take(self, words: Words) -> Any:
        words.refuse_cut_word()
        return super().take(words)

    def check(self, value: Any) -> str:
        return ",".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


class _Texts(Argument):
    """`KEY=VALUE…`, or a JSON object. A value that is not text is stored as its JSON."""

    def take(self, words: Words) -> Any:
        if words and words[0].raw.startswith("{"):
            return JsonOrFile(self.what).take(words)
        values: dict[str, str] = {}
        for key, text, word in words.pairs():
            if word.unquoted.partition("=")[2].startswith(("{", "[")) and word.literal:
                raise StepError(
                    f"{quoted(word.raw)} would lose its quotes.",
                    "Put JSON in single quotes, or write the whole step as one JSON object.",
                )
            values[key] = text
        return values

    def check(self, value: Any) -> dict[str, str]:
        if not isinstance(value, Mapping) or not value or not all(value):
            raise StepError("There are no keys with values.")
        return {str(key): as_text(item) for key, item in value.items()}

    def show(self, value: Any) -> str:
        if any("=" in key for key in value):
            return JsonOrFile(self.what).show(value)
        return " ".join(f"{quote_if_needed(key)}={quote(text)}" for key, text in value.items())


@step("storage", "KEY=VALUE…")
@dataclass(frozen=True)
class Storage(Step):
    """Put these in the app's `localStorage` on the phone. The next `app` starts with them too."""

    values: Annotated[Mapping[str, Any], _Texts("KEY=VALUE")]

    def run(self, session: Session) -> None:
        session.act(control.store, self.values, session.has_app)


@step("settings", "JSON|FILE")
@dataclass(frozen=True)
class Settings(Step):
    """Close the app's settings page with these values, without a browser. For Clay they are
    checked, and the other fields get their stored or default values."""

    values: Annotated[dict[str, Any] | str | Path, JsonOrFile("The JSON")]

    def prepare(self, setup: Setup) -> None:
        self._read(setup)

    def run(self, session: Session) -> None:
        session.send(settings.apply, self._read(session.setup))

    def _read(self, setup: Setup) -> dict[str, Any]:
        values = self.values
        return values if isinstance(values, dict) else json_object(read_text(setup.find(values)))


@step("settings open")
@dataclass(frozen=True)
class SettingsOpen(Step):
    """Open the real settings page in a headless browser. Needs the extra `browser`."""

    def prepare(self, setup: Setup) -> None:
        browser.find_program()

    def run(self, session: Session) -> None:
        session.act(page.open_page, _picture(session))


@step("settings set", '"LABEL" VALUE')
@dataclass(frozen=True)
class SettingsSet(Step):
    """Change a field of the open page, by its label or its key."""

    label: Annotated[str, Argument("The label")]
    value: Annotated[object, _Value("The value")]

    def run(self, session: Session) -> None:
        session.act(page.set_field, self.label, self.value, _picture(session))


@step("settings click", '"TEXT"')
@dataclass(frozen=True)
class SettingsClick(Step):
    """Click a button or a link of the open page."""

    text: Annotated[str, Rest("The text")]

    def run(self, session: Session) -> None:
        session.send(page.click, self.text, _picture(session))


@step("settings save")
@dataclass(frozen=True)
class SettingsSave(Step):
    """Click the button that saves, and give the app the page's response."""

    def run(self, session: Session) -> None:
        session.send(page.save)


def _picture(session: Session) -> Path:
    return session.out_dir / "settings.png"
