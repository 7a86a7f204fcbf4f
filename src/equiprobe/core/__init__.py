"""Actions, policies, concepts, results and errors: what every family shares."""
