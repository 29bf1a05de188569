"""`va devices` and `va devices revoke`."""

import time

from va.cli.invocation import Invocation, table
from va.cli.parsing import Commands
from va.client.endpoint import in_url
from va.core.text import printable
from va.protocol.models import DeviceInfo


def register(commands: Commands) -> None:
    devices = commands.add("devices", list_devices, "list and revoke paired devices")
    revoker = Commands(devices).add("revoke", revoke, "sign a device out, at once and for good")
    revoker.add_argument("device", metavar="DEVICE", help="its id or name")
    devices.set_defaults(run=list_devices)


def list_devices(invocation: Invocation) -> None:
    devices = invocation.ensure_daemon().call(list[DeviceInfo], "GET", "/devices")
    rows = [(d["id"], d["name"], _date(d["paired_at"]), _date(d["expires_at"])) for d in devices]
    listing = table(("ID", "NAME", "PAIRED", "UNTIL"), rows)
    invocation.show(devices, listing if rows else "No paired devices; `va open --qr` pairs one")


def revoke(invocation: Invocation) -> None:
    route = f"/devices/{in_url(invocation.args.device)}"
    device = invocation.ensure_daemon().call(DeviceInfo, "DELETE", route)
    invocation.done(f"Revoked {printable(device['name'])}", device)


def _date(moment: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))
