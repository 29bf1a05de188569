"""A mock provider as a process. It prints its URL, then a JSON line for each request."""

import argparse
import json
import threading

from tests.support.mock_providers import Call, MockProvider, tool_loop


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--key", help="the API key to require")
    parser.add_argument("--tool", default="", help="a tool to call, when it is on offer")
    parser.add_argument("--arguments", type=json.loads, default={}, help="the call's, as JSON")
    parser.add_argument("--answer", default="done")
    parser.add_argument("--reasoning", default="")
    parser.add_argument("--lenient", action="store_true", help="do not check requests")
    options = parser.parse_args()
    loop = tool_loop(Call(options.tool, options.arguments), options.answer, options.reasoning)

    def script(request):
        names = ("dialect", "model", "stream", "tools", "results")
        print(json.dumps({name: getattr(request, name) for name in names}), flush=True)
        return loop(request)

    with MockProvider(
        script, key=options.key, strict=not options.lenient, port=options.port
    ) as mock:
        print(mock.url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
