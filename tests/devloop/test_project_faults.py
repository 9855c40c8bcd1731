"""A planted example of each fault. `check` names it, and the real SDK agrees on what is fatal."""

from dataclasses import dataclass, field

import pytest

from tests.fakes.projects import line_of, main_with, make_project, noise, png, ttf

MANIFEST, C, JS = "package.json", "src/c/main.c", "src/pkjs/index.js"
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1646\n"


@dataclass
class Fault:
    says: str
    """Part of the message."""
    fix: str
    at: str | None
    """Text on the line that is named."""
    settings: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    file: str = MANIFEST
    typo: tuple = ()
    """What to replace in the manifest's text."""
    severity: str = "error"
    builds: bool = False
    """Whether an SDK may let the error through, to fail on the watch."""

    def plant(self, root):
        make_project(root, self.files, **self.settings)
        if self.typo:
            text = (root / MANIFEST).read_text()
            assert self.typo[0] in text
            (root / MANIFEST).write_text(text.replace(*self.typo, 1), encoding="utf-8")
        return root

    def assert_named(self, row, root):
        line = line_of(root / self.file, self.at) if self.at else None
        assert (row["file"], row.get("line")) == (self.file, line), row


def slip(old, new, says, fix, at, **options):
    return Fault(says, fix, at, typo=(old, new), **options)


def media(says, fix, at, entries, files, settings=None, **options):
    settings = {"resources": {"media": entries}, **(settings or {})}
    files = {name if "src/" in name else f"resources/{name}": data for name, data in files.items()}
    return Fault(says, fix, at, settings, files, **options)


def code(says, fix, at, statement, settings=None, **options):
    return Fault(says, fix, at, settings or {}, {C: main_with(statement)}, C, **options)


def script(says, fix, at, text, settings=None):
    return Fault(says, fix, at, settings or {}, {JS: f"// Phone\n{text}\n"}, JS, severity="warning")


def bitmap(**fields):
    return {"type": "bitmap", "name": "IMAGE_A", "file": "a.png"} | fields


def font(name, **fields):
    return [{"type": "font", "name": name, "file": "f.ttf"} | fields]


RAW = [{"type": "raw", "name": "BIG", "file": "big.bin"}]
A_PNG, F_TTF = {"a.png": png()}, {"f.ttf": ttf()}
TWO_SCREENS = {"targetPlatforms": ["emery", "diorite"]}
WARNS = {"severity": "warning"}

FAULTS = {
    "missing comma": slip('"Sample",', '"Sample"', "comma is missing", "Add", "displayName"),
    "trailing comma": slip('"emery"', '"emery",', "no comma before ]", "Remove", '"emery"'),
    "comment": slip('"3",', '"3", // new', "no comments", "Remove", "// new"),
    "curly quotes": slip('"Sample"', "“Sample”", "curly quotes", "straight", "displayName"),
    "single quotes": slip('"Sample"', "'Sample'", "single quotes", "straight", "displayName"),
    "bare key": slip('"uuid"', "uuid", "has no quotes", '"uuid"', "uuid"),
    "python's True": slip("true", "True", "not a JSON value", "true", "True"),
    "no-break space": slip(': "3"', ':\u00a0"3"', "U+00A0", "plain spaces", "sdkVersion"),
    "merge conflict": slip('  "pebble"', '<<<<<<< HEAD\n  "pebble"', "merge", "one side", "<<<"),
    "byte-order mark": slip("{", "\ufeff{", "byte-order mark", "update", "{"),
    "repeated key": slip('"3",', '"3",\n"displayName": "B",', "twice", "Merge", "Sample", **WARNS),
    "misspelt key": slip("messageKeys", "messagekeys", "ignores", "messageKeys", "keys", **WARNS),
    "no uuid": Fault("no uuid", '"uuid": "new"', '"pebble"', {"uuid": None}),
    "bad uuid": Fault("is not a UUID", '"uuid": "new"', "1234-x", {"uuid": "1234-x"}),
    "placeholder uuid": Fault(
        "placeholder", "new", "uuid", {"uuid": "00000000-0000-0000-0000-000000000000"}, **WARNS
    ),
    "version in words": slip("1.0.0", "1.0.0-beta", "not a version", "1.0.0", "beta"),
    "version too high": slip("1.0.0", "1.256.0", "not a version", "255", "256"),
    "version as number": slip('"1.0.0"', "1.5", "not a version", "in quotes", "1.5"),
    "no author": Fault("author is missing", "Add", "{", {"package": {"author": None}}),
    "quote in name": Fault("holds a quote", "Leave", "displayName", {"displayName": 'The "A"'}),
    "long name": Fault("42 bytes", "Shorten", "displayName", {"displayName": "天気" * 7}),
    "sdk 2": Fault("SDK 2", "sdkVersion", '"pebble"', {"sdkVersion": None}),
    "project type": Fault("'pebblejs'", "native", "pebblejs", {"projectType": "pebblejs"}),
    "watchface as text": slip("false", '"false"', "any text", "quotes", "watchface", builds=True),
    "misspelt platform": slip('"emery"', '"emry"', "not a platform", "mean emery", "emry"),
    "watch as platform": slip('"emery"', '"Time 2"', "not a platform", '"emery"', "Time 2"),
    "platforms as text": Fault("not a list", '["emery"]', "emery", {"targetPlatforms": "emery"}),
    "key with a space": Fault("name in C", "letters", "MY KEY", {"messageKeys": ["MY KEY"]}),
    "appKeys": slip("messageKeys", "appKeys", "cannot have appKeys", "messageKeys", "appKeys"),
    "misspelt capability": Fault(
        "not a capability", "location", "locaton", {"capabilities": ["locaton"]}, **WARNS
    ),
    "no wscript": Fault("no wscript", "create", None, files={"wscript": None}, file="wscript"),
    "missing file": media("does not exist", "mean A.png", "a.png", [bitmap()], {"A.png": png()}),
    "no resources folder": media("does not exist", "Add the file", "a.png", [bitmap()], {}),
    "no file key": media("no file", "An entry", '"file"', [bitmap(file="")], A_PNG),
    "resource type": media("'pdc'", "PDC is raw", "pdc", [bitmap(type="pdc")], A_PNG),
    "resource name": media("name in C", "letters", "my-a", [bitmap(name="my-a")], A_PNG),
    "tag in entry": media("variant", "~tags", "~", [bitmap(file="a~bw.png")], {"a~bw.png": png()}),
    "missing variant": media(
        "only a~color.png", "variant=", "a.png", [bitmap()], {"a~color.png": png()}, TWO_SCREENS
    ),
    "rival variants": media(
        "equally", "both tags", "a.png", [bitmap()], {"a~color.png": png(), "a~rect.png": png()}
    ),
    "jpeg as png": media(
        "valid PNG", "image_prep", "a.png", [bitmap()], {"a.png": b"\xff\xd8\xff"}
    ),
    "cut-off png": media("damaged", "image_prep", "a.png", [bitmap()], {"a.png": png()[:45]}),
    "lfs pointer": media("Git LFS", "git lfs pull", "a.png", [bitmap()], {"a.png": LFS_POINTER}),
    "too many colours": media(
        "too many for",
        "Remove memoryFormat",
        "2Bit",
        [bitmap(memoryFormat="2BitPalette")],
        {"a.png": png(color=None)},
    ),
    "bitmap over the heap": media(
        "to load", "image_prep", "a.png", [bitmap()], {"a.png": png(360, 360, None)}, **WARNS
    ),
    "over the store": media("256 KB", "Shrink", "big", RAW, {"big.bin": noise(300_000)}, **WARNS),
    "over the watch": media("1024 KB", "Shrink", "big", RAW, {"big.bin": noise(1_100_000)}),
    "font with no size": media("no size", "FONT_A_24", "FONT_A", font("FONT_A"), F_TTF),
    "font with a year": media("1976 px", "FONT_42", "FONT_1976", font("FONT_1976_42"), F_TTF),
    "glyphs too large": media("builds up to", "[0-9:]", "FONT_A", font("FONT_A_120"), F_TTF),
    "font as web page": media("web page", "Download", "f.ttf", font("F_20"), {"f.ttf": "<html>"}),
    "font regex": media(
        "regular expression", "[0-9:]", "f.ttf", font("F_20", characterRegex="[0-9"), F_TTF
    ),
    "large menu icon": media(
        "48x48", "menu-icon", "menuIcon", [bitmap(menuIcon=True)], {"a.png": png(48, 48)}
    ),
    "tall menu icon": media(
        "launcher",
        "menu-icon",
        "menuIcon",
        [bitmap(menuIcon=True)],
        {"a.png": png(24, 28)},
        **WARNS,
    ),
    "tall icon of a face": media(
        "crops",
        "menu-icon",
        "menuIcon",
        [bitmap(menuIcon=True)],
        {"a.png": png(24, 40)},
        {"watchapp": {"watchface": True}},
        **WARNS,
    ),
    "two menu icons": media(
        "More than one",
        "Keep one",
        '"menuIcon": 1',
        [bitmap(menuIcon=True), bitmap(name="IMAGE_B", menuIcon=1)],
        A_PNG,
    ),
    "key in C": code(
        "TEMP is not in messageKeys",
        "mean TEMPS",
        "MESSAGE_KEY_",
        "(void)MESSAGE_KEY_TEMP;",
        {"messageKeys": ["TEMPS"]},
    ),
    "resource id": code("no resource", "add_resource", "_LOGO", "(void)RESOURCE_ID_LOGO;"),
    "resource not on a target": media(
        "leaves out",
        "targetPlatforms",
        "RESOURCE_ID_",
        [bitmap(targetPlatforms=["emery"])],
        A_PNG | {C: main_with("(void)RESOURCE_ID_IMAGE_A;")},
        TWO_SCREENS,
        file=C,
    ),
    "invented font": code(
        "not a system font", "GOTHIC_28.", "FONT_", "fonts_get_system_font(FONT_KEY_GOTHIC_32);"
    ),
    "font not on a target": code(
        "not on diorite",
        "use FONT_KEY_LECO_42_NUMBERS",
        "FONT_",
        "fonts_get_system_font(FONT_KEY_LECO_60_NUMBERS_AM_PM);",
        TWO_SCREENS,
        builds=True,
    ),
    "source in cp1252": Fault(
        "cp1252", "UTF-8", "20", files={C: main_with("// 20°").encode("cp1252")}, file=C
    ),
    "health": code('"health"', "+capabilities", "sum", "health_service_sum_today(0);", **WARNS),
    "key sent": script("RAIN is not", "+messageKeys", "RAIN", "Pebble.sendAppMessage({RAIN: 1});"),
    "key sent by name": script(
        "RAIN is not", "RAIN", "RAIN", "var m = {\n'RAIN': {a: 1}};\nPebble.sendAppMessage(m);"
    ),
    "key received": script("GO is not", "GO", "GO", "function f(e) { return e.payload.GO; }"),
    "location": script(
        '"location"', "+capabilities", "geo", "navigator.geolocation.clearWatch(1);"
    ),
    "settings page": script(
        '"configurable"', "+capabilities", "show", "Pebble.addEventListener('showConfiguration');"
    ),
    "absent module": Fault(
        "./util does not exist",
        "mean ./utils.js",
        "util",
        files={JS: "// Phone\nrequire('./util');\n", "src/pkjs/utils.js": ""},
        file=JS,
    ),
    "absent module of a module": Fault(
        "../gone.json does not exist",
        "Add the file",
        "gone",
        files={JS: "require('./a');", "src/pkjs/a.js": "\nrequire('../gone.json');"},
        file="src/pkjs/a.js",
    ),
    "internet": script(
        '"Internet"', "+usesPermissions", "XML", "new XMLHttpRequest();", {"manifestVersion": 2}
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_check_names_cause_line_and_fix(tools, machine, fake_sdk, name):
    fault = FAULTS[name]
    root = fault.plant(machine / "app")
    answer = tools.ok("pebble_project", action="check", path=root)
    [row] = answer["problems"]
    fault.assert_named(row, root)
    assert fault.says in row["message"]
    assert fault.fix in row["fix"]
    assert (row["severity"], answer["ok"]) == (fault.severity, fault.severity == "warning")


@pytest.mark.parametrize("name", FAULTS)
def test_the_real_build_agrees(tools, machine, real_sdk, name):
    fault = FAULTS[name]
    root = fault.plant(machine / "app")
    answer = tools.call("pebble_build", project_dir=root)
    assert fault.builds or answer["success"] == (fault.severity == "warning"), answer.raw
    fault.assert_named(answer["warnings" if answer["success"] else "errors"][0], root)
