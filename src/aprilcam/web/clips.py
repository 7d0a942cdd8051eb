"""Saved clips, and nothing else on the disk."""

from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response

from aprilcam.errors import ClipDisabled
from aprilcam.journal.clip_files import list_clips
from aprilcam.web.link import Link
from aprilcam.web.threads import in_thread

_MOST_LISTED = 100


async def clip_list(request: Request) -> Response:
    clips = await in_thread(list_clips, await _allowed_folder(request.app.state.link))
    shown = ("clip", "camera", "label", "started_at", "duration_s", "chapters")
    return JSONResponse([{key: clip.get(key) for key in shown} for clip in clips[:_MOST_LISTED]])


async def clip_file(request: Request) -> Response:
    folder = await _allowed_folder(request.app.state.link)
    # The name is only ever compared with what the folder lists; no path is built from it.
    for clip in folder.glob("*.mp4"):
        if clip.name == request.path_params["name"] and clip.is_file() and not clip.is_symlink():
            return FileResponse(clip, media_type="video/mp4")
    raise HTTPException(404, "There is no such clip.")


async def _allowed_folder(link: Link) -> Path:
    field = await (await link.sources()).snapshot()
    if not field.keeps_frames:
        raise ClipDisabled("clips are switched off on this daemon")
    return link.clip_folder()
