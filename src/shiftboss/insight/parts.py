from shiftboss.fleet.seams import Parts

PARTS = Parts()
