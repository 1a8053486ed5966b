from pathlib import Path
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

FOLDER = Path(__file__).parents[1] / "web"

# Nothing loads from another host, and only the page's own templates become markup.
_POLICY = "default-src 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'"
_ASK_AGAIN = {"Cache-Control": "no-cache"}  # or a browser may mix the files of two releases


class PageFiles(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers.update(_ASK_AGAIN)
        return response


@router.get("/")
async def show_page() -> FileResponse:
    headers = {"Content-Security-Policy": _POLICY, **_ASK_AGAIN}
    return FileResponse(FOLDER / "index.html", headers=headers)
