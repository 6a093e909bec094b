"""A reward of your own: a success counts by the size of its task, so that the fleet seeks throughput."""


def throughput(scenario, state, outcome, usual, exponent=1.0):
    """[episode, device]. `usual` holds the rewards that the objective's weights give."""
    typical_bits = sum(scenario.tasks.bits) / 2
    return usual * (state.bits / typical_bits) ** exponent
