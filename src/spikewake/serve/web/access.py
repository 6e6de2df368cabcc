"""Who may use the page. It has no login, so it relies on where a request comes from."""

from ipaddress import IPv4Address

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

LOCAL_HOSTS = {"localhost", "127.0.0.1", "[::1]"}
# A browser lets another site send this only if we agree, and we never do.
OWN_HEADER = "X-Spikewake"
HEADERS = {
    # A word's detector comes as a blob, and starts its audio worklet from a data URL.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self' blob: data: 'wasm-unsafe-eval'; style-src 'self'; connect-src 'self'; "
        "img-src data:; media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def gate(proxy: IPv4Address | None) -> Middleware:
    """With a `proxy`, only that address is answered. Without one, only requests that name this machine's loopback."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if proxy:
            if request.remote != str(proxy):
                raise web.HTTPForbidden(text="This page is reached through its proxy, such as Home Assistant.")
        elif _host_name(request.headers.get("Host", "")) not in LOCAL_HOSTS:  # any site can point its own name here
            raise web.HTTPForbidden(text="Open this page as localhost.")
        is_own = OWN_HEADER in request.headers and request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
        if request.method not in ("GET", "HEAD") and not is_own:  # those give only files that are the same for all
            raise web.HTTPForbidden(text="Only the page itself may ask this.")
        return await handler(request)

    return check


async def add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


def _host_name(host: str) -> str:
    name, _, port = host.lower().rpartition(":")
    return name if port.isdigit() else host.lower()
