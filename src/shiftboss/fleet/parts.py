"""The parts that make the path turn at all."""

from shiftboss.fleet import admission, asks, closing, execution, obstacles, recovery, signals
from shiftboss.fleet.seams import Parts

PARTS = Parts(
    hold_rules=[obstacles.obstacle_rule, admission.timing_rule, admission.capacity_rule],
    reconcilers=[
        recovery.follow_clock_back,
        admission.start_due_wakes,
        execution.follow_live_runs,
        closing.close_ended_threads,
        recovery.retry_reconfigured_projects,
        recovery.probe_broken_sandbox,
    ],
    signal_sources=[
        obstacles.obstacle_signals,
        asks.open_asks,
        signals.stuck_threads,
        signals.live_runs,
        signals.daemon_health,
    ],
)
