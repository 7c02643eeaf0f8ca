from shiftboss.delivery import (
    assessing,
    authority,
    checks,
    gate_signals,
    grants,
    implement,
    performing,
    restoring,
    second_opinion,
)
from shiftboss.delivery.forge import access, importing, late_merges, merge, pulls, sensors, watch, writes
from shiftboss.fleet.routines.sensors.protocol import register_sensor
from shiftboss.fleet.seams import Parts

for kind in sensors.KINDS:
    register_sensor(kind)

PARTS = Parts(
    thread_kinds=[second_opinion.OpinionKind()],
    performers=[
        implement.Implement(),
        implement.Maintain(),
        writes.Comment(),
        writes.FileIssues(),
        writes.Review(),
        writes.MarkReady(),
        merge.Merge(),
        grants.Grant(),
    ],
    watches=[restoring.mirrors_folder],
    reconcilers=[
        restoring.restore_mirrors,
        checks.check_proposals,
        assessing.assess_proposals,
        authority.approve_open_gates,
        performing.perform_approved,
        watch.watch_pulls,
        late_merges.look_for_late_merges,
        importing.import_issues,
    ],
    signal_sources=[
        gate_signals.gate_signals,
        performing.waiting_signals,
        pulls.pull_signals,
        access.trouble_signals,
        grants.refusal_signals,
        sensors.red_main_signals,
    ],
    explainers=[gate_signals.explain_gates, pulls.explain_pulls],
    examiners=[access.examine_github],
    spec_editors=[second_opinion.confine_reviewer],
    run_observers=[grants.park_for_grant, second_opinion.give_up_quietly],
    decision_observers=[grants.tell_of_denial],
)
