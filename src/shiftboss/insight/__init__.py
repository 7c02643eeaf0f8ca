"""Reading the fleet: what needs attention, why things wait, what they cost, what is broken."""
