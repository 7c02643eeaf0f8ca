"""Where the operator is told of what needs them. No answer here holds an address."""

from typing import Annotated

from shiftboss.actions.limits import at_most
from shiftboss.actions.registry import OPERATOR, Caller, Nothing, action
from shiftboss.fleet.core import Fleet
from shiftboss.insight.notifications.channels import add_channel, channels, remove_channel
from shiftboss.model.errors import Refusal, Unavailable
from shiftboss.model.values import Value


class NewChannel(Value):
    url: Annotated[str, at_most(2_000)]


class OneChannel(Value):
    channel: str


class Channels(Value):
    channels: list[str]


@action("notifications.list", callers=[OPERATOR], writes=False)
def list_channels(fleet: Fleet, caller: Caller, params: Nothing) -> Channels:
    """The channels that notifications go to."""
    return Channels(channels=[channel.name for channel in channels(fleet)])


@action("notifications.add", callers=[OPERATOR], writes=True)
def add(fleet: Fleet, caller: Caller, params: NewChannel) -> OneChannel:
    """Also send notifications to this Apprise address."""
    channel = add_channel(fleet.home, params.url)
    fleet.stirred.set()
    return OneChannel(channel=channel.name)


@action("notifications.remove", callers=[OPERATOR], writes=True)
def remove(fleet: Fleet, caller: Caller, params: OneChannel) -> Nothing:
    """Forget a channel's address."""
    remove_channel(fleet.home, params.channel)
    return Nothing()


@action("notifications.test", callers=[OPERATOR], writes=True)
def send_test(fleet: Fleet, caller: Caller, params: Nothing) -> Channels:
    """Send a message to every channel now."""
    if not (available := channels(fleet)):
        raise Unavailable("There is no desktop here and no address. Add one with: shiftboss notify add")
    failures = []
    for channel in available:
        try:
            channel.send(fleet.home, "Shiftboss", "This is where you will hear of what needs you.")
        except Refusal as refusal:
            failures.append(f"{channel.name}: {refusal}")
    if failures:
        raise Refusal("\n".join(failures))
    return Channels(channels=[channel.name for channel in available])
