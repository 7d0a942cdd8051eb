"""A race's results as a download."""

from starlette.requests import Request
from starlette.responses import Response

from aprilcam.journal.races.results import as_csv
from aprilcam.web.threads import in_thread


async def race_csv(request: Request) -> Response:
    number = request.path_params["number"]
    race = await in_thread(request.app.state.link.client.get_race, number)
    headers = {"Content-Disposition": f'attachment; filename="race-{number}.csv"'}
    # Excel reads UTF-8 only after a byte order mark.
    return Response(as_csv(race).encode("utf-8-sig"), media_type="text/csv", headers=headers)
