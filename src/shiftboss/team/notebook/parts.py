from shiftboss.fleet.seams import Parts
from shiftboss.team.notebook import excerpt

PARTS = Parts(spec_editors=[excerpt.add_notebook])
