from shiftboss.cluster import machines, remote
from shiftboss.fleet.seams import Parts

PARTS = Parts(
    hold_rules=[machines.machine_rule],
    reconcilers=[machines.watch_heartbeats],
    signal_sources=[machines.machine_signals],
    examiners=[machines.examine_machines],
    transports=[remote.RemoteMachine],
    start_observers=[remote.enqueue_run],
)
