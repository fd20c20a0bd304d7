"""The `dtree-lab` command."""

import argparse
import math
import os
import re
import socket
import sys
import threading
import time
from ipaddress import IPv4Interface, IPv4Network
from pathlib import Path

import psutil
import segno
from streamlit import cli_util, config, runtime
from streamlit.web import cli
from streamlit.web.server import server_util

APP_PATH = Path(__file__).resolve().parents[1] / "app.py"
_WIRELESS_NAME = re.compile(r"wl|wi-?fi|无线", re.IGNORECASE)
_VIRTUAL_NAME = re.compile(
    r"^(u?tun|tap|ppp|wg|ipsec|zt|docker|br-|bridge|virbr|veth|vboxnet)|vpn|vmnet|virtual|tailscale|zerotier",
    re.IGNORECASE,
)
_PROXY_NETWORK = IPv4Network("198.18.0.0/15")
"""Reserved by RFC 2544. Proxy clients assign it to tunnel adapters that have arbitrary names."""
_MIN_TUNNEL_PREFIX_LENGTH = 30


def parse_arguments(arguments: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """Return this command's parsed flags, and the remaining arguments for Streamlit."""
    parser = argparse.ArgumentParser(
        "dtree-lab",
        description="Start Decision Tree Lab.",
        epilog="Other flags go to `streamlit run`, such as --server.port 8080. "
        "`dtree-lab site FOLDER` writes the course as web pages.",
        allow_abbrev=False,
    )
    parser.add_argument("--classroom", action="store_true", help="let other computers on the network open the app")
    parser.add_argument(
        "--memory",
        type=gigabytes,
        default=os.environ.get("DTREE_MEMORY_GB", "2"),
        metavar="GB",
        help="the memory for the results of all visitors together (default: %(default)s)",
    )
    return parser.parse_known_args(arguments)


def gigabytes(text: str) -> float:
    """Parse a positive, finite size in GB. argparse shows this function's name in its error message."""
    if not 0 < (size := float(text)) < math.inf:
        raise ValueError(text)
    return size


def list_network_addresses() -> dict[str, str]:
    """Map each non-loopback IPv4 address of an active interface to the interface's name.

    The order is Wi-Fi, other physical interfaces, link-local addresses, then tunnels and virtual networks. The default
    route is ignored, because a VPN takes it over.
    """
    statistics = psutil.net_if_stats()
    candidates = []
    for name, entries in psutil.net_if_addrs().items():
        status = statistics.get(name)  # None for an alias such as eth0:1
        for entry in entries:
            if entry.family != socket.AF_INET or (status and not status.isup):
                continue
            interface = IPv4Interface(f"{entry.address}/{entry.netmask or 32}")
            is_virtual = bool(
                entry.ptp
                or _VIRTUAL_NAME.search(name)
                or interface.ip in _PROXY_NETWORK
                or interface.network.prefixlen >= _MIN_TUNNEL_PREFIX_LENGTH
            )
            if not interface.ip.is_loopback:
                sort_key = is_virtual, interface.ip.is_link_local, not _WIRELESS_NAME.match(name)
                candidates.append((sort_key, name, entry.address))
    return {address: name for _, name, address in sorted(candidates)}


def build_streamlit_arguments(classroom_addresses: dict[str, str] | None, forwarded_arguments: list[str]) -> list[str]:
    """Return Streamlit's command line. `classroom_addresses` maps IP addresses to interfaces; None means local only."""
    # Streamlit's welcome message includes an advertisement, so `announce_urls` replaces it.
    flags = ["--logger.hideWelcomeMessage", "true"]
    if classroom_addresses is not None:
        public_address = next(iter(classroom_addresses), "localhost")
        flags += ["--server.address", "0.0.0.0", "--browser.serverAddress", public_address]
    return ["run", str(APP_PATH), *flags, *forwarded_arguments]


def announce_urls(classroom_addresses: dict[str, str] | None) -> None:
    """Wait for the server, print its URLs and open the browser, which Streamlit does not do for an `st.App`."""
    while not runtime.exists():  # Once the runtime exists, the port is chosen and the server is listening.
        time.sleep(0.05)
    host = config.get_option("server.address")
    local_url = server_util.get_url("localhost" if host in (None, "", "0.0.0.0", "::") else host)
    lines = [f"Decision Tree Lab is running at {local_url}"]
    for index, (address, interface_name) in enumerate((classroom_addresses or {}).items()):
        label = "If that does not open" if index else "Address for the class"
        lines.append(f"{label}: {server_util.get_url(address)} ({interface_name})")
    if classroom_addresses == {}:
        lines.append("No network address was found. Connect this computer to the class's network, and start again.")
    print("", *lines, "Press Ctrl+C to stop.", "", sep="\n  ", flush=True)
    if classroom_addresses:
        # The Start page shows the QR code of this URL too.
        os.environ["DTREE_ROOM"] = server_util.get_url(next(iter(classroom_addresses)))
        if sys.stdout.isatty():
            segno.make(os.environ["DTREE_ROOM"], micro=False).terminal()
    if not config.get_option("server.headless"):
        cli_util.open_browser(local_url)


def write_site(arguments: list[str]) -> None:
    """Run `dtree-lab site`: write the course as static pages to the directory named in `arguments`."""
    parser = argparse.ArgumentParser("dtree-lab site", description="Write the course as web pages that need no server.")
    parser.add_argument("output_directory", type=Path, metavar="folder")
    output_directory = parser.parse_args(arguments).output_directory
    sys.path.insert(0, str(APP_PATH.parent))  # In a checkout, the core is not installed.
    from dtree_core.course.lessons import build_site_files

    try:
        for name, content in build_site_files(APP_PATH.parent / "datasets").items():
            (output_directory / name).parent.mkdir(parents=True, exist_ok=True)
            (output_directory / name).write_text(content, "utf-8")
    except OSError as error:
        sys.exit(f"The course could not be written: {error}")
    print(f"Open {output_directory / 'index.html'}, or copy the folder to any web server.")


def main() -> None:
    if sys.argv[1:2] == ["site"]:
        write_site(sys.argv[2:])
        return
    options, forwarded_arguments = parse_arguments(sys.argv[1:])
    os.environ["DTREE_MEMORY_GB"] = f"{options.memory:g}"
    classroom_addresses = list_network_addresses() if options.classroom else None
    threading.Thread(target=announce_urls, args=(classroom_addresses,), daemon=True).start()
    cli.main(build_streamlit_arguments(classroom_addresses, forwarded_arguments), prog_name="streamlit")


if __name__ == "__main__":
    main()
