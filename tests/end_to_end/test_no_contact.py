import subprocess
import sys

from shiftboss.cli.client import call
from shiftboss.daemon.address import running_daemon
from tests.support.world import eventually

# Python reports each of these to an audit hook before it does them.
WATCHED_DAEMON = """
import sys

def note(event, args):
    if event in ("socket.bind", "socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        print(event, args[1] if event == "socket.bind" else args, file=sys.stderr, flush=True)
    elif event in ("subprocess.Popen", "os.exec", "os.posix_spawn", "os.system"):
        print(event, args[:2], file=sys.stderr, flush=True)

sys.addaudithook(note)
from shiftboss.cli.main import main
main()
"""


def test_a_daemon_with_no_configuration_contacts_no_host_and_starts_no_program(world):
    world.home.config.unlink()
    command = [sys.executable, "-c", WATCHED_DAEMON, "up", "--foreground", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
        eventually(lambda: running_daemon(world.home))
        assert call("fleet.status")["daemon"]["running"]
        # Draining ends only after a whole pass of the dispatcher and all that it started.
        call("daemon.drain")
        assert daemon.stderr.read().splitlines() == ["socket.bind ('127.0.0.1', 0)"]
