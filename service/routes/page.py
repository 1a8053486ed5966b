from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

router = APIRouter(include_in_schema=False)

FOLDER = Path(__file__).parents[1] / "web"

# Nothing loads from another host, and the browser refuses to turn any string into markup.
_POLICY = "default-src 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'"


@router.get("/")
async def show_page() -> FileResponse:
    return FileResponse(FOLDER / "index.html", headers={"Content-Security-Policy": _POLICY})
