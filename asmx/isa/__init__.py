"""Facts about the machine: registers, instruction forms and calling conventions."""
