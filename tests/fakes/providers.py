"""A SearXNG server and an OpenAI-compatible one on loopback, as their API references describe."""

from urllib.parse import parse_qsl

from tests.fakes.store import FakeStore, Response

KEY = "model-key-0123456789"


def page(url, content):
    return {"url": url, "title": "A page", "content": content, "engine": "duckduckgo", "score": 1.0}


class FakeSearch(FakeStore):
    def __init__(self, *results):
        super().__init__()
        self.formats = ["html", "json"]
        self.reply = {"results": list(results), "answers": [], "infoboxes": []}
        self.reply |= {"corrections": [], "suggestions": [], "unresponsive_engines": []}
        self.queries = []
        for method in ("GET", "POST"):
            self.route(method, "/(?:search)?", self._search)

    def environment(self, index=False):
        return {"PEBBLE_MCP_WEB_SEARCH_URL": self.url}

    def _search(self, request):
        form = request.query | dict(parse_qsl(request.body.decode()))
        if form.get("format", "html") not in self.formats:
            return Response(403, "<h1>Forbidden</h1>")
        if not form.get("q"):
            return Response(400, {"error": "No query"})
        self.queries.append(form["q"])
        return {"query": form["q"], **self.reply} if form.get("format") == "json" else "<html>"


def completion(content, finish_reason="stop"):
    message = {"role": "assistant", "content": content}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1_790_000_000,
        "model": "tiny",
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 180, "completion_tokens": 20, "total_tokens": 200},
    }


def refusal(status, code, message="Refused"):
    error = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
    return Response(status, {"error": error})


class FakeModel(FakeStore):
    """It says `content` to everything."""

    def __init__(self, content=""):
        super().__init__()
        self.content = content
        self.route("POST", "/v1/chat/completions", self.complete)

    def environment(self, index=False):
        return {
            "PEBBLE_MCP_MODEL_URL": f"{self.url}/v1",
            "PEBBLE_MCP_MODEL": "tiny",
            "PEBBLE_MCP_MODEL_KEY": KEY,
        }

    def complete(self, request):
        given, body = request.headers["Authorization"], request.json
        if given != f"Bearer {KEY}":
            return refusal(401, "invalid_api_key", f"Incorrect API key provided: {given}")
        if body["model"] != "tiny":
            return refusal(404, "model_not_found")
        if not all(set(message) == {"role", "content"} for message in body["messages"]):
            return refusal(400, "invalid_value")
        return completion(self.content)
