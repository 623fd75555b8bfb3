"""Proxy settings as desktops write them, in the spelling that httpx takes."""

import os


def respell_socks_proxies() -> None:
    """GNOME exports `socks://`, which curl takes and httpx refuses. Call before any request."""
    for name, address in list(os.environ.items()):
        if name.lower().endswith("_proxy") and address.startswith("socks://"):
            os.environ[name] = address.replace("socks://", "socks5://", 1)
