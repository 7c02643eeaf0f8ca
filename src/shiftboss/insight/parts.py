from shiftboss.fleet.seams import Parts
from shiftboss.insight import operator_skill, presence, service_check, stalls
from shiftboss.insight.notifications import sending
from shiftboss.insight.retention import sweep

PARTS = Parts(
    reconcilers=[sending.notify, sweep.sweep_daily],
    signal_sources=[stalls.stalled_runs],
    examiners=[service_check.examine_service, operator_skill.examine_skills],
    spec_editors=[presence.mention_absence],
    progress_observers=[stalls.note_output],
    run_observers=[stalls.forget_output],
)
