"""The checks that every request passes before it reaches a route."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from aprilcam.bringup.web_access import HOSTS_VARIABLE, Access

# A browser cannot set headers on a WebSocket, and a token in the address would end up in logs and histories.
TOKEN_SUBPROTOCOL = "bearer."
CHALLENGE = {"WWW-Authenticate": "Bearer"}

_SAFETY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


class Guard:
    """Sets `scope["role"]`. Only the page's own files, which hold no data, are served with none."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SAFETY_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan":
            scope["role"] = self._access.role_of(_offered_token(scope))
            app = self._refusal(scope) or app
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> PlainTextResponse | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not self._access.knows_host(host, local_address=scope["server"][0]):
            return PlainTextResponse(f"This is not one of the gateway's names; see {HOSTS_VARIABLE}.", 403)
        if any(
            origin.lower() not in (f"http://{host}", f"https://{host}")
            for origin in headers.getlist("origin")
        ):
            return PlainTextResponse("Pages from other sites may not use the gateway.", 403)
        is_page_file = scope["type"] == "http" and (
            scope["path"] == "/" or scope["path"].startswith("/static/")
        )
        if scope["role"] is None and not is_page_file:
            return PlainTextResponse("The token is missing or wrong.", 401, CHALLENGE)
        return None


def _offered_token(scope: Scope) -> bytes:
    scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip().encode()
    for subprotocol in scope.get("subprotocols", ()):
        if subprotocol.startswith(TOKEN_SUBPROTOCOL):
            try:
                return bytes.fromhex(subprotocol.removeprefix(TOKEN_SUBPROTOCOL))
            except ValueError:
                break
    return b""
