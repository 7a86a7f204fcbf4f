"""The paper's ways of turning one kind of problem into another."""
