"""How a solver is called: its arguments, and the process or command in which it runs."""
