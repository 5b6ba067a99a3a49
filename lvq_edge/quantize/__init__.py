"""From the float model to the integer one."""
