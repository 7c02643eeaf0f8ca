from shiftboss.fleet.environments import verify
from shiftboss.fleet.seams import Parts

PARTS = Parts(hold_rules=[verify.unverified_rule], reconcilers=[verify.verify_projects_with_work])
