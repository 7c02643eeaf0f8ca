from shiftboss.fleet.seams import Parts
from shiftboss.insight import presence, stalls
from shiftboss.insight.notifications import sending
from shiftboss.insight.retention import sweep

PARTS = Parts(
    reconcilers=[sending.notify, sweep.sweep_daily],
    signal_sources=[stalls.stalled_runs],
    spec_editors=[presence.mention_absence],
    progress_observers=[stalls.note_output],
    run_observers=[stalls.forget_output],
)
