"""How a solver is called: its contract, and the command, worker or process that it runs in."""
