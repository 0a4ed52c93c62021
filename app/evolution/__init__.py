"""CoDeepNEAT as pure functions of a state, scores and a seed."""
