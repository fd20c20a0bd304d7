import os
import queue
import re
import signal
import socket
import subprocess
import sys
import threading
import tomllib
from ipaddress import IPv4Interface
from types import SimpleNamespace

import pytest

from scripts import launch
from tests.support.tables import ROOT


def test_default_config_is_local_without_telemetry():
    config = tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text("utf-8"))
    assert config["server"]["address"] == "localhost"
    assert (config["browser"]["gatherUsageStats"], config["client"]["showErrorDetails"]) == (False, "none")
    arguments = launch.build_streamlit_arguments(None, ["--server.port", "8080"])
    assert arguments[-2:] == ["--server.port", "8080"]
    assert "--server.address" not in arguments


@pytest.fixture
def run_command(monkeypatch):
    """Return a function that runs the command with Streamlit mocked, and returns the arguments passed to Streamlit."""
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(launch, "announce_urls", lambda classroom_addresses: None)

    def run(*flags):
        captured_arguments = []
        monkeypatch.setattr(sys, "argv", ["dtree-lab", *flags])
        monkeypatch.setattr(launch.cli, "main", lambda arguments, prog_name: captured_arguments.extend(arguments))
        launch.main()
        return captured_arguments

    return run


def mock_interfaces(monkeypatch, interfaces):
    """Each value of `interfaces` is an address with its prefix length, optionally followed by "down" or "ptp"."""
    addresses, statistics = {}, {}
    for name, description in ({"lo": "127.0.0.1/8"} | interfaces).items():
        cidr, *flags = description.split()
        interface = IPv4Interface(cidr)
        addresses[name] = [
            SimpleNamespace(family=socket.AF_INET6, address="fe80::1", netmask=None, ptp=None),
            SimpleNamespace(
                family=socket.AF_INET,
                address=str(interface.ip),
                netmask=str(interface.netmask),
                ptp="10.8.0.1" if "ptp" in flags else None,
            ),
        ]
        statistics[name] = SimpleNamespace(isup="down" not in flags)
    monkeypatch.setattr(launch.psutil, "net_if_addrs", lambda: addresses)
    monkeypatch.setattr(launch.psutil, "net_if_stats", lambda: statistics)


@pytest.mark.parametrize(
    ("interfaces", "expected"),
    [
        ({"tun0": "10.8.0.2/24", "docker0": "172.17.0.1/16", "wlp3s0": "192.0.2.7/24"}, "192.0.2.7"),
        ({"campus": "10.8.0.2/24 ptp", "en0": "192.0.2.7/24", "bridge100": "10.9.0.1/24"}, "192.0.2.7"),
        ({"Ethernet 2": "10.8.0.2/24", "Wi-Fi": "192.0.2.7/24"}, "192.0.2.7"),
        (
            {"Clash": "198.18.0.1/16", "VMware Network Adapter VMnet8": "10.9.0.1/24", "以太网": "192.0.2.7/24"},
            "192.0.2.7",
        ),
        ({"Campus": "10.8.0.2/32", "WLAN": "10.1.0.2/16 down", "以太网": "192.0.2.7/24"}, "192.0.2.7"),
        ({"WLAN": "169.254.3.4/16", "以太网": "192.0.2.7/24"}, "192.0.2.7"),
        ({"eth0": "169.254.3.4/16", "docker0": "172.17.0.1/16"}, "169.254.3.4"),
        ({"tun0": "10.8.0.2/24"}, "10.8.0.2"),
        ({}, "localhost"),
    ],
)
def test_classroom_prefers_the_physical_network(run_command, monkeypatch, interfaces, expected):
    mock_interfaces(monkeypatch, interfaces)
    assert run_command("--classroom")[-4:] == ["--server.address", "0.0.0.0", "--browser.serverAddress", expected]


def test_classroom_prints_every_address_with_its_interface(monkeypatch, capsys):
    mock_interfaces(monkeypatch, {"tun0": "10.8.0.2/24", "wlan0": "192.0.2.7/24"})
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(launch.runtime, "exists", lambda: True)
    monkeypatch.setattr(launch.cli_util, "open_browser", lambda url: None)
    launch.announce_urls(launch.list_network_addresses())
    assert re.findall(r"(\w[\w ]+): http://([\d.]+):\d+ \((\w+)\)", capsys.readouterr().out) == [
        ("Address for the class", "192.0.2.7", "wlan0"),
        ("If that does not open", "10.8.0.2", "tun0"),
    ]
    assert os.environ["DTREE_ROOM"].startswith("http://192.0.2.7:")


def test_memory_flag_sets_the_limit_and_rejects_invalid_values(run_command):
    run_command()
    assert os.environ["DTREE_MEMORY_GB"] == "2"
    assert "--memory" not in run_command("--memory", "0.5")
    assert os.environ["DTREE_MEMORY_GB"] == "0.5"
    for invalid_value in ("0", "nan", "much"):
        with pytest.raises(SystemExit):
            run_command("--memory", invalid_value)


@pytest.mark.skipif(sys.platform == "win32", reason="The server is stopped by a signal.")
def test_command_opens_the_browser_and_prints_only_its_url(tmp_path):
    script = (
        "import urllib.request as web, streamlit.cli_util as util, scripts.launch as launch;"
        "fetch = web.build_opener(web.ProxyHandler({})).open;"
        "util.open_browser = lambda url: print('opened', url, fetch(url).status, flush=True); launch.main()"
    )
    command = [sys.executable, "-c", script, "--server.port=0", "--server.headless=false"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=ROOT, env=os.environ | {"HOME": str(tmp_path)}, **pipes) as server:
        output_queue, lines = queue.Queue(), [""]
        threading.Thread(target=lambda: [*map(output_queue.put, server.stdout)], daemon=True).start()
        try:
            while not lines[-1].startswith("opened"):
                lines.append(output_queue.get(timeout=60).strip())
        finally:
            server.send_signal(signal.SIGKILL)
    _, url, status = lines[-1].split()
    assert (url.rpartition(":")[0], status) == ("http://localhost", "200")
    app_lines = [line for line in lines[:-1] if line and "Uvicorn server started" not in line]
    assert app_lines == [f"Decision Tree Lab is running at {url}", "Press Ctrl+C to stop."]
