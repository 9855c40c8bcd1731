"""Memory and resource use, read from the bundle, since the SDK prints it only after a link."""

from dataclasses import dataclass

from pebble_mcp.bundle import Bundle, footprint


@dataclass(frozen=True)
class Usage:
    """In bytes."""

    ram: int
    """Code and static data. The heap gets the rest of `ram_limit`."""
    ram_limit: int
    heap_free: int
    resources: int
    resources_limit: int
    """The appstore's. A sideloaded app may have more."""
    worker_ram: int | None = None
    worker_ram_limit: int | None = None


def usage(bundle: Bundle) -> dict[str, Usage]:
    return {
        platform.name: Usage(
            ram=footprint(binary.app),
            ram_limit=platform.app_memory,
            heap_free=platform.app_memory - footprint(binary.app),
            resources=len(binary.resources or b""),
            resources_limit=platform.store_resources,
            worker_ram=footprint(binary.worker) if binary.worker else None,
            worker_ram_limit=platform.worker_memory if binary.worker else None,
        )
        for platform, binary in bundle.binaries.items()
    }
