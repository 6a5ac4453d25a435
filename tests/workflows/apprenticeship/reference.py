"""The loop of Abbeel and Ng in plain NumPy, with dense tables and its trials vectorised."""

import numpy as np


def tables(system):
    """Return the dense transitions, the reward, the start and the crash states."""
    dynamics = system.dynamics
    weights, successors = dynamics.kernel.components[0], dynamics.kernel.successors
    dense = np.zeros((*weights.shape[:2], len(weights)))
    np.add.at(dense, (*np.indices(weights.shape)[:2], successors), weights)
    return dense, dynamics.reward, dynamics.start, dynamics.crash


def utility(kernel, reward, start, policy):
    """`policy` is actions, [H, S], or their probabilities, [H, S, A]."""
    total, where, states = start @ reward, start, np.arange(len(start))
    for rule in policy:
        chain = kernel[states, rule] if rule.ndim == 1 else np.einsum("sa,sat->st", rule, kernel)
        where = where @ chain
        total += where @ reward
    return total


def best_policy(kernel, reward, horizon, preference=0):
    values, rules, rows = reward, [], kernel.reshape(-1, len(reward))
    for _ in range(horizon):
        future = (rows @ values).reshape(kernel.shape[:2])
        rules.append(np.argmax(future + 1e-12 * preference, axis=1))
        values = reward + future.max(axis=1)
    return np.array(rules[::-1])


def fitted(counts):
    """Maximum likelihood, with a self-loop for a pair never tried."""
    visits = counts.sum(axis=2, keepdims=True)
    return np.where(visits > 0, counts / np.maximum(visits, 1), np.eye(len(counts))[:, None])


def apprentice(kernel, reward, start, crash, demonstrator, seed, alpha=1, shown=20, tests=10):
    """Return the last policy's utility, and the trials and crashes that it took."""
    random, sums, counts = np.random.default_rng(seed), kernel.cumsum(axis=2), np.zeros_like(kernel)

    def run(policy, count):
        states = np.empty((len(policy) + 1, count), int)
        states[0], draws = random.choice(len(start), count, p=start), random.random(states.shape)
        for step, rule in enumerate(policy):
            rows = sums[states[step], rule[states[step]]]
            states[step + 1] = np.argmax(rows > draws[step, :, None], axis=1)
        actions = np.take_along_axis(policy, states[:-1], axis=1)
        np.add.at(counts, (states[:-1], actions, states[1:]), 1)
        return reward[states].sum(axis=0).mean(), crash[states].any(axis=0).sum()

    bar, crashes = run(demonstrator, shown)[0] - alpha / 2, 0
    for iteration in range(1, 31):
        policy = best_policy(fitted(counts), reward, len(demonstrator), counts.sum(axis=2))
        measured, crashed = run(policy, tests)
        crashes, trials = crashes + crashed, iteration * tests
        if measured >= bar:
            break
    return utility(kernel, reward, start, policy), trials, crashes
