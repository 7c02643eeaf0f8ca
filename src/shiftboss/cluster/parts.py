from shiftboss.cluster import health, machines, remote
from shiftboss.fleet.seams import Parts

PARTS = Parts(
    hold_rules=[machines.machine_rule],
    reconcilers=[machines.watch_heartbeats],
    signal_sources=[health.machine_signals],
    examiners=[health.examine_machines],
    transports=[remote.RemoteMachine],
    start_observers=[remote.enqueue_run],
)
