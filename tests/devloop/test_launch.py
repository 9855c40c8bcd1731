"""Which log lines count for a launch."""

from pebble_mcp.devloop.watch.logs import Launch, LogBuffer


def test_the_lines_of_another_app_count_only_once_it_has_taken_over():
    logs = LogBuffer()
    logs.add("watch", "app.c:1", "the run before", "app")
    logs.launch = Launch("app", start=logs.end)
    logs.add("watch", "app.c:1", "its own", "app")
    logs.add("phone", "js", "the face underneath", "face")
    logs.add("watch", "kernel.c:1", "the firmware's")
    logs.launch.others_from = logs.end
    logs.add("phone", "js", "the face, now in front", "face")
    seen = [line.message for line in logs.of_launch()]
    assert seen == ["its own", "the firmware's", "the face, now in front"]
