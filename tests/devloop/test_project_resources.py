import json

import pytest

from tests.fakes.projects import main_with, make_project, png, ttf

SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><path d="M1 1H8V8Z"/></svg>'


@pytest.fixture
def app(machine):
    files = {"a.png": png(), "b.png": png(color="red"), "photo.png": png(64, 64, None)}
    for name, data in (files | {"Sans 2.ttf": ttf(), "words.txt": b"x", "a.jpg": b""}).items():
        (machine / name).write_bytes(data)
    return make_project(machine / "app", targetPlatforms=["emery", "diorite"])


@pytest.fixture
def add(tools, app):
    def call(source, expect=tools.ok, **more):
        return expect("pebble_project", action="add_resource", path=app, source=source, **more)

    return call


def media_of(app):
    return json.loads((app / "package.json").read_bytes())["pebble"]["resources"]["media"]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_what_the_design_tools_made_is_taken_as_it_is(fake_sdk, tools, add, app):
    made = tools.ok("pdc_convert", svg_text=SVG, size="20x20")
    answer = add(made["path"], resource=made["resource"], name="ICON_SUN")
    assert media_of(app) == [{"type": "raw", "name": "ICON_SUN", "file": "data/icon_sun.pdc"}]
    assert answer["c"]["load"] == (
        "s_icon_sun = gdraw_command_image_create_with_resource(RESOURCE_ID_ICON_SUN);"
    )
    made = tools.ok("image_prep", source="photo.png", target="menu-icon")
    answer = add(made["path"], resource=made["resource"])
    assert (answer["resource"]["menuIcon"], answer["problems"]) == (True, [])
    assert "c" not in answer


def test_variants_share_one_entry(fake_sdk, tools, add, app):
    color = tools.ok("image_prep", source="photo.png", target="emery", max_colors=16)
    first = add(color["path"], resource=color["resource"], name="IMAGE_BG", variant="colour")
    assert first["problems"][0]["platforms"] == ["diorite"]
    mono = tools.ok("image_prep", source="photo.png", target="diorite")
    second = add(mono["path"], resource=mono["resource"], name="IMAGE_BG", variant="~bw")
    assert first["files"] + second["files"] == [
        "resources/images/bg~color.png",
        "resources/images/bg~bw.png",
    ]
    assert second["problems"] == []
    assert media_of(app) == [{"type": "bitmap", "name": "IMAGE_BG", "file": "images/bg.png"}]


def test_variants_beside_the_source_come_along(fake_sdk, add, machine):
    (machine / "a.png").rename(machine / "logo~bw.png")
    (machine / "b.png").rename(machine / "logo~color.png")
    answer = add("logo.png")
    assert answer["files"] == ["resources/images/logo~bw.png", "resources/images/logo~color.png"]
    assert (answer["resource"]["name"], answer["problems"]) == ("IMAGE_LOGO", [])


def test_a_file_in_the_project_stays_where_it_is(fake_sdk, add, app):
    (app / "resources/art").mkdir(parents=True)
    (app / "resources/art/Café.png").write_bytes(png())
    entry = {"type": "bitmap", "name": "IMAGE_CAFE", "file": "art/Café.png"}
    assert add(app / "resources/art/Café.png")["resource"] == entry


def test_one_font_file_serves_two_sizes(fake_sdk, add, app):
    for name in ("FONT_SANS_20", "FONT_SANS_30"):
        add("Sans 2.ttf", name=name)
    assert [entry["file"] for entry in media_of(app)] == ["fonts/Sans-2.ttf"] * 2


def test_a_repeat_changes_nothing_and_overwrite_replaces(fake_sdk, add, app, machine):
    add("a.png")
    before = contents(app)
    add("a.png")
    assert contents(app) == before
    add("b.png", name="IMAGE_A", overwrite=True)
    assert (app / "resources/images/a.png").read_bytes() == (machine / "b.png").read_bytes()
    assert len(media_of(app)) == 1


def test_overwrite_never_takes_the_file_of_another_resource(fake_sdk, add, app, machine):
    add("a.png")
    assert add("b.png", name="A", overwrite=True)["files"] == ["resources/images/a-2.png"]
    assert (app / "resources/images/a.png").read_bytes() == (machine / "a.png").read_bytes()


def test_overwrite_leaves_a_shared_file_to_the_others(fake_sdk, add, app, machine):
    for name in ("FONT_SANS_20", "FONT_SANS_30"):
        add("Sans 2.ttf", name=name)
    (machine / "Serif.ttf").write_bytes(ttf() + bytes(4))
    add("Serif.ttf", name="FONT_SANS_30", overwrite=True)
    assert [entry["file"] for entry in media_of(app)] == ["fonts/Sans-2.ttf", "fonts/Serif.ttf"]
    assert (app / "resources/fonts/Sans-2.ttf").read_bytes() == ttf()


@pytest.mark.parametrize(
    ("source", "more", "says"),
    [
        ("a.jpg", {}, "image_prep"),
        ("gone.png", {}, "does not exist"),
        ("b.png", {"name": "IMAGE_A"}, "overwrite=true"),
        ("words.txt", {"name": "IMAGE_A"}, "of type bitmap"),
        ("b.png", {"name": "my logo"}, "name in C"),
        ("b.png", {"variant": "colr"}, "Did you mean color"),
        ("b.png", {"resource": {"targetPlatforms": ["emry"]}}, "not a platform"),
        ("words.txt", {"resource": {"type": "bitmap"}}, "not a valid PNG"),
        ("photo.png", {"resource": {"menuIcon": True}}, "64x64"),
        ("Sans 2.ttf", {}, "FONT_SANS_24"),
        ("Sans 2.ttf", {"name": "FONT_SANS_120"}, "builds up to"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_leaves_the_project_as_it_was(fake_sdk, tools, add, app, source, more, says):
    add("a.png")
    before = contents(app)
    assert says in add(source, tools.fails, **more).raw
    assert contents(app) == before


@pytest.mark.parametrize("file", ["/", None, 5])
def test_an_entry_with_no_usable_file_gets_one(fake_sdk, add, app, file):
    make_project(app, resources={"media": [{"type": "bitmap", "name": "IMAGE_A", "file": file}]})
    add("a.png", resource={"note": "\ud800"})
    assert [(row["file"], row["note"]) for row in media_of(app)] == [("images/a.png", "\ud800")]


def test_a_link_does_not_lead_a_copy_out_of_the_project(fake_sdk, tools, add, app, machine):
    (machine / "elsewhere").mkdir()
    (app / "resources").symlink_to(machine / "elsewhere")
    assert "outside the project" in add("a.png", tools.fails)["error"]
    assert contents(machine / "elsewhere") == {}


def test_the_c_of_every_kind_compiles(real_sdk, tools, add, app, machine):
    (machine / "frames").mkdir()
    for name in ("1.svg", "2.svg"):
        (machine / "frames" / name).write_text(SVG)
    vectors = [tools.ok("pdc_convert", svg_text=text)["path"] for text in (SVG, "frames")]
    added = [add(source)["c"] for source in ("a.png", "words.txt", *vectors)]
    added.append(add("Sans 2.ttf", name="FONT_SANS_20")["c"])
    steps = [code.get(step, "") for step in ("load", "draw", "unload") for code in added]
    top = "\n".join([*(code["declare"] for code in added), "GContext *ctx;", "Layer *layer;"])
    (app / "src/c/main.c").write_text(main_with(*steps, top=top))
    assert tools.ok("pebble_build", project_dir=app)["warnings"] == []
    assert len({code["unload"].partition("(")[0] for code in added}) == 5
