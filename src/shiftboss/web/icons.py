"""Line icons on a 16-unit grid."""

from functools import cache

from markupsafe import Markup

_CIRCLE = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z"
_PATHS = {
    "home": "M2.5 7 8 2.25 13.5 7v6.5h-3.75v-4h-3.5v4H2.5z",
    "inbox": "M2 9l1.75-6h8.5L14 9v4H2zM2 9h3.5l1 1.5h3l1-1.5H14",
    "review": "M3.5 1.75h6l3 3v9.5h-9zM8 5v4M6 7h4M6 11.25h4",
    "console": "M1.75 2.75h12.5v10.5H1.75zM6 2.75v10.5M3.5 5.5h.75M3.5 8h.75",
    "backlog": "M6 4h8M6 8h8M6 12h8M2.25 4h1M2.25 8h1M2.25 12h1",
    "folder": "M1.75 3.25h4.5l1.5 1.75h6.5v7.75H1.75z",
    "gauge": "M3.4 13a6.25 6.25 0 1 1 9.2 0M8 9l2.75-3.25",
    "chart": "M2 13.75h12M4 11V7.5M8 11V2.5M12 11V5.5",
    "feed": "M1.5 8h3l2-5 3 10 2-5h3",
    "play": "M4.5 2.75v10.5L13 8z",
    "pause": "M5.5 3v10M10.5 3v10",
    "stop": "M3.75 3.75h8.5v8.5h-8.5z",
    "plus": "M8 3v10M3 8h10",
    "check": "M3 8.5l3.25 3.25L13 4.5",
    "cross": "M4 4l8 8M12 4l-8 8",
    "alert": "M8 2.25l6.25 11H1.75zM8 6.5v3M8 11.4v.1",
    "question": _CIRCLE + "M6.25 6.4a1.8 1.8 0 1 1 2.6 1.6c-.55.3-.85.6-.85 1.2M8 11.4v.1",
    "info": _CIRCLE + "M8 7.5v3.75M8 5v.1",
    "clock": _CIRCLE + "M8 4.75V8l2.25 1.5",
    "theme": _CIRCLE + "M8 1.75v12.5M8 5h5.25M8 8h6.25M8 11h5.25",
    "search": "M7 2.25a4.75 4.75 0 1 0 0 9.5 4.75 4.75 0 0 0 0-9.5zM10.5 10.5l3.25 3.25",
    "menu": "M2.5 4h11M2.5 8h11M2.5 12h11",
    "left": "M10 3.5 5.5 8l4.5 4.5",
    "right": "M6 3.5 10.5 8 6 12.5",
    "up": "M3.5 10 8 5.5l4.5 4.5",
    "down": "M3.5 6 8 10.5 12.5 6",
    "message": "M2 3h12v8H7l-3 2.75V11H2z",
    "terminal": "M3 4.5 6.5 8 3 11.5M8.5 12H13",
    "machine": "M2 2.5h12V7H2zM2 9h12v4.5H2zM4.5 4.75h.1M4.5 11.25h.1",
    "phone": "M4.5 1.75h7v12.5h-7zM7.25 12h1.5",
    "branch": "M4.5 2v12M11.5 2.5v2.25c0 3.5-7 2-7 5.5",
    "agent": "M3 5.5h10V13H3zM8 5.5V2.75M6 8.75v1M10 8.75v1",
    "team": "M6 2h4v3.5H6zM1.75 10.5h4V14h-4zM10.25 10.5h4V14h-4zM8 5.5V8M3.75 10.5V8h8.5v2.5",
    "workflow": "M2 2.5h5v4H2zM9 9.5h5v4H9zM4.5 6.5v5H9",
    "bulb": "M6 11.25c0-1.75-2-2.25-2-5a4 4 0 0 1 8 0c0 2.75-2 3.25-2 5zM6.5 13.75h3",
    "settings": "M2 4.5h7M12 4.5h2M2 11.5h2M7 11.5h7M9 2.75v3.5h3v-3.5zM4 9.75v3.5h3v-3.5z",
    "external": "M7 3.5H3V13h9.5V9M9.5 2.5h4v4M13.5 2.5l-6 6",
}


@cache
def icon(name: str) -> Markup:
    return Markup('<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d="{}"/></svg>').format(
        _PATHS[name]
    )
