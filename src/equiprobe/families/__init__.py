"""One folder for each family of games. `core.registry` lists them, and says what each defines."""
