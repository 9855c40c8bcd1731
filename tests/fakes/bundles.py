"""Bundles in the real format, around code that no watch could run."""

import io
import json
import struct
import uuid as uuids
import zipfile

from libpebble2.util.stm32_crc import crc32

UUID = "5f1c0a52-7d3e-4b8a-9c21-0e6d4f8b3a17"


def binary(uuid=UUID, name="Sample", watchface=False, code=b"code", ram=1024):
    """RAM of 64 KiB or more takes the header of later SDKs, with a third byte for each size."""
    wide = ram > 0xFFFF
    code = bytes([0, ram >> 16]) + code if wide else code
    header = struct.pack(
        "<8s6BHII32s32sIIII16sIIH",
        *(b"PBLAPP", 16, wide, 5, 86, 1, 0, 130 + len(code), 130, crc32(code)),
        *(name.encode(), b"Example", 0, 0, int(watchface), 0, uuids.UUID(uuid).bytes, 0, 0),
        ram & 0xFFFF,
    )
    return header + code


def make_pbw(
    platforms=("emery",),
    *,
    uuid=UUID,
    name="Sample",
    version="1.0",
    watchface=False,
    code=b"code",
    resources=None,
    javascript=None,
    info=None,
    ram=1024,
):
    """A bundle's bytes. The platform "" is a binary at the root, as in SDK 2.

    A key of `info` whose value is `...` is left out.
    """
    app = binary(uuid, name, watchface, code, ram)
    appinfo = {
        "uuid": uuid,
        "shortName": name,
        "longName": name,
        "companyName": "Example",
        "versionLabel": version,
        "sdkVersion": "3",
        "targetPlatforms": [platform for platform in platforms if platform],
        "watchapp": {"watchface": watchface},
        "appKeys": {},
        "resources": {"media": []},
    }
    kept = {key: value for key, value in (appinfo | (info or {})).items() if value is not ...}
    files = {"appinfo.json": json.dumps(kept)}
    if javascript is not None:
        files["pebble-js-app.js"] = javascript
    for platform in platforms:
        folder = f"{platform}/" if platform else ""
        manifest = {"manifestVersion": 2, "type": "application"}
        for key, file, content in (
            ("application", "pebble-app.bin", app),
            ("resources", "app_resources.pbpack", resources),
        ):
            if content is not None:
                manifest[key] = {"name": file, "size": len(content), "crc": crc32(content)}
                files[folder + file] = content
        files[f"{folder}manifest.json"] = json.dumps(manifest)
    return zipped(files)


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
