import json
from types import SimpleNamespace

import pytest

from pebble_mcp import bundle
from pebble_mcp.devloop.debug import symbols
from tests.fakes.bundles import make_pbw, unzipped, zipped


@pytest.mark.parametrize(
    "other",
    ["./~/moment/src/moment.js", "../linked/src/index.js", "/home/dev/src/sdk/_pkjs_shared.js"],
)
def test_a_frame_in_another_src_folder_is_not_the_users(other):
    source_map = {"sources": [other, "./src/pkjs/index.js"], "mappings": "AAAA;ACEA"}
    files = unzipped(make_pbw(javascript="//")) | {"pebble-js-app.js.map": json.dumps(source_map)}
    device = SimpleNamespace(app=SimpleNamespace(bundle=bundle.parse(zipped(files))))
    assert symbols.of_javascript(device, [(1, 0), (2, 0)]) == symbols.Place("src/pkjs/index.js", 3)
