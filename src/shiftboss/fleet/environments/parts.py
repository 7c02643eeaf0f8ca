from shiftboss.fleet.environments import disk, loaded, upgrades, verify
from shiftboss.fleet.seams import Parts
from shiftboss.fleet.workspaces import go_on_from_head

PARTS = Parts(
    hold_rules=[verify.unverified_rule, upgrades.new_build_rule],
    reconcilers=[verify.verify_projects_with_work, upgrades.drill_new_builds, disk.keep_under_the_cap],
    run_observers=[disk.note_growth],
    spec_editors=[go_on_from_head, loaded.mention_convention],
    examiners=[disk.examine_disk, loaded.examine_what_runs_load],
)
