"""A misspelt query parameter is refused like a misspelt field, where FastAPI would ignore it."""

from fastapi import Request

from probeserve.errors import InvalidInput, quote


async def refuse_unknown_parameters(request: Request) -> None:
    path = request.scope["route"].path
    if not (request.query_params and path.startswith("/v1/")):
        return
    operation = request.app.openapi()["paths"][path][request.method.lower()]
    known = [p["name"] for p in operation.get("parameters", []) if p["in"] == "query"]
    for name in request.query_params:
        if name not in known:
            reason = f"there is no query parameter {quote(name)}; this route takes"
            raise InvalidInput("field_unknown", f"{reason} {quote(known) if known else 'none'}")
