"""Algorithm 1 for d = 2 in Numba, on every core: the strongest baseline that we could write.

It has the library's planner: warm starts, Anderson extrapolation and the same certificate, in
float32. It has the library's savings too, each behind a switch: a second component that ignores
state and action, and plans shared between episodes. Costs are 1, and there is one goal.
"""

import numba
import numpy as np

jit = numba.njit(fastmath=True, error_model="numpy")
F = np.float32
ROUNDING = F(8 * np.finfo(F).eps)
SHARED_PLANS = 512


@jit
def expect(table, values, out):
    """φ_V of one component, from `table`, `[S′, A·S]`, five rows to each pass over `out`."""
    out[:] = 0
    whole = len(values) // 5 * 5
    for s in range(0, whole, 5):
        a, b, c, d, e = table[s], table[s + 1], table[s + 2], table[s + 3], table[s + 4]
        va, vb, vc, vd, ve = values[s], values[s + 1], values[s + 2], values[s + 3], values[s + 4]
        for k in range(len(out)):
            out[k] += va * a[k] + vb * b[k] + vc * c[k] + vd * d[k] + ve * e[k]
    for s in range(whole, len(values)):
        for k in range(len(out)):
            out[k] += values[s] * table[s, k]


@jit
def backup(tables, constant, low, high, values, future, second, least):
    """Fill `future`, `[A·S]`, with the optimistic next value, and `least` with its minimum."""
    expect(tables[0], values, future)
    if constant:
        second[:] = np.sum(tables[1, :, 0] * values)
    else:
        expect(tables[1], values, second)
    for k in range(len(future)):
        gap = future[k] - second[k]
        future[k] = second[k] + min(low * gap, high * gap)
    least[:] = future[: len(least)]
    for row in future.reshape(-1, len(least)):
        for s in range(len(least)):
            least[s] = min(least[s], row[s])


@jit
def plan(tables, constant, goal, low, high, nu, xi, values, future, work):
    """Improve `values` in place until they are certified, and leave their backup in `future`."""
    size = len(values)
    second, least = work[: len(future)], work[len(future) : len(future) + size]
    image, residual, floor, image1, image2, residual1, residual2 = np.zeros((7, size), F)
    depth, last_size = 0, F(0)
    while True:
        backup(tables, constant, low, high, values, future, second, least)
        smallest, largest, top = F(1e30), F(-1e30), F(0)
        for s in range(size):
            image[s] = F(0) if s == goal else F(1) + nu * least[s]
            residual[s] = image[s] - values[s]
            if s != goal:
                smallest = min(smallest, residual[s])
                largest = max(largest, residual[s])
                top = max(top, values[s])
        scale = F(1) / (F(1) - smallest) if smallest < 1 else F(1)
        if scale * (largest - F(1)) + F(1) < max(xi, ROUNDING * scale * top):
            for s in range(size):
                values[s] = F(0) if s == goal else F(1) + scale * nu * least[s]
            return
        a = b = c = u = v = F(0)
        for s in range(size):
            floor[s] = F(0) if s == goal else max(floor[s], F(1) + scale * nu * least[s])
            one = residual[s] - residual1[s] if depth > 0 else F(0)
            two = residual1[s] - residual2[s] if depth > 1 else F(0)
            a = a + one * one
            b = b + one * two
            c = c + two * two
            u = u + one * residual[s]
            v = v + two * residual[s]
        a, c = a * F(1.00001) if a > 0 else F(1), c * F(1.00001) if c > 0 else F(1)
        older = (v - b / a * u) / (c - b / a * b)
        newer = (u - b * older) / a
        failed = depth > 1 and max(largest, -smallest) >= last_size
        for s in range(size):
            guess = image[s] - newer * (image[s] - image1[s]) - older * (image1[s] - image2[s])
            values[s] = max(guess, floor[s]) if depth > 0 and not failed else floor[s]
            image2[s], image1[s], residual2[s], residual1[s] = (
                image1[s],
                image[s],
                residual1[s],
                residual[s],
            )
        depth, last_size = 0 if failed else min(depth + 1, 2), max(largest, -smallest)


@jit
def interval(a, b, c, u, v, radius):
    """The range of θ₁ in the set, for Σ = [[a, b], [b, c]] and μ = (u, v)."""
    determinant = a * c - b * b
    x, y = (c * u - b * v) / determinant, (a * v - b * u) / determinant
    curvature = a - 2 * b + c
    middle = (u - v - b + c) / curvature
    room = radius**2 - (x + y - 1) ** 2 * determinant / curvature
    reach = np.sqrt(max(room, 0.0) / curvature)
    return F(min(max(middle - reach, 0.0), 1.0)), F(min(max(middle + reach, 0.0), 1.0))


@jit
def choose(future, size, state):
    """One of the best instructions, at random."""
    best = future[state]
    for k in range(state, len(future), size):
        best = min(best, future[k])
    chosen, ties = 0, 0
    for action in range(len(future) // size):
        if future[action * size + state] <= best + ROUNDING * (1 + best):
            ties += 1
            if ties == 1 or np.random.random() * ties < 1:
                chosen = action
    return chosen


@numba.njit(parallel=True, fastmath=True, error_model="numpy")
def teach(
    phi,
    tables,
    cdf,
    regret,
    goal,
    starts,
    theta0,
    delta0,
    lam,
    delta,
    bound,
    scale,
    constant,
    share,
):
    """Return the regret that each episode adds to the optimal cost."""
    size, pairs = tables.shape[1:]
    count = SHARED_PLANS if share else 1
    plans, futures = np.zeros((count, size), F), np.zeros((count, pairs), F)
    scratch = np.empty(pairs + size, F)
    ball = interval(1.0, 0.0, 1.0, theta0[0], theta0[1], delta0)
    plan(
        tables,
        constant,
        goal,
        ball[0],
        ball[1],
        F(1 / lam),
        F(1 / lam),
        plans[0],
        futures[0],
        scratch,
    )
    for t in range(1, count):
        plans[t] = plans[t - 1]
        plan(
            tables,
            constant,
            goal,
            F(0),
            F(1),
            F(1 - 1 / (lam * t)),
            F(1 / (lam * t)),
            plans[t],
            futures[t],
            scratch,
        )

    totals = np.zeros(len(starts))
    for episode in numba.prange(len(starts)):
        np.random.seed(episode)
        own, own_future, work = np.empty(size, F), np.empty(pairs, F), np.empty(pairs + size, F)
        values, future, state = plans[0], futures[0], starts[episode]
        a, b, c, u, v = lam, 0.0, lam, lam * theta0[0], lam * theta0[1]
        t, planned_at, planned_determinant = 0, 0, lam * lam
        while True:
            action = choose(future, size, state)
            landed = min(np.searchsorted(cdf[state, action], np.random.random()), size - 1)
            totals[episode] += regret[state, action]
            if landed == goal:
                break
            first, second = F(0), F(0)
            for s in range(size):
                first += phi[0, state, action, s] * values[s]
                second += phi[1, state, action, s] * values[s]
            x, y = np.float64(first), np.float64(second)
            a = a + x * x
            b = b + x * y
            c = c + y * y
            u = u + x * values[landed]
            v = v + y * values[landed]
            state, t = landed, t + 1
            if a * c - b * b >= 2 * planned_determinant or t >= 2 * planned_at + lam:
                planned_at, planned_determinant = t, a * c - b * b
                noise = bound * np.sqrt(2 * np.log(4 * (t**2 + t**3 * bound**2 / lam) / delta))
                low, high = interval(a, b, c, u, v, scale * noise + np.sqrt(lam) * delta0)
                if low == 0 and high == 1 and t < count:
                    values, future = plans[t], futures[t]
                else:
                    own[:] = values
                    plan(
                        tables,
                        constant,
                        goal,
                        low,
                        high,
                        F(1 - 1 / (lam * t)),
                        F(1 / (lam * t)),
                        own,
                        own_future,
                        work,
                    )
                    values, future = own, own_future
    return totals
