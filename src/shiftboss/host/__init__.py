"""The machine: services, notifications, sleep and wake."""
