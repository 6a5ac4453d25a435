"""How likely a review log is under FSRS. Its cards lie end to end, and lanes walk along them."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.numerics.arrays import contract, gather
from jaxteach.core.problem.memory.fsrs import Fsrs
from jaxteach.core.problem.memory.protocol import LAPSE, Card

FIRST = -1
"""The gap of a card's first row."""
# Steps between two matrix products, which are slow when short.
_STRIDE = 8
# The cards, their derivatives in the weights, and each lane's loss and its slope.
_Walk = tuple[Card, Card, Array, Array]


class Reviews(NamedTuple):
    """Rows, card by card. Each updates its card, and those with a gap of 1 or more are scored.

    Attributes:
        gap: The days since the card's last row.
        grade: From 1 to 4.
    """

    gap: Any
    grade: Any


class Bands(NamedTuple):
    """B runs of whole cards. Each is one learner's, and is cut into a few lanes.

    Attributes:
        weights: `[B, 21]`.
        reviews: `[B, rows]`.
        edges: `[B, lanes + 1]`: where in a band's rows its lanes begin and end.
    """

    weights: Any
    reviews: Reviews
    edges: Any


class Evidence(NamedTuple):
    """What some rows say of the weights. That of other rows adds to it.

    Attributes:
        loss: Minus their log-likelihood, in nats.
        slope: Its gradient, `[21]`.
        information: Fisher's, `[21, 21]`.
    """

    loss: Any
    slope: Any
    information: Any


def replayed(weights: Array, learner: Array, reviews: Reviews, edges: Array) -> tuple[Array, Card]:
    """Return the chance of recall before each row, and the card after it.

    Args:
        weights: `[L, 21]`.
        learner: Each row's.
        reviews: The rows.
        edges: Lane k has the rows from `edges[k]` up to `edges[k + 1]`, which are whole cards.
    """

    def step(number: Array, carry: tuple[Card, Array]) -> tuple[Card, Array]:
        (card, found), (at, row) = carry, _rows(reviews, edges, number)
        card, recall = _studied(weights[learner[at]].T, card, row)
        return card, found.at[at].set(jnp.stack([recall, *card], axis=1), mode="drop")

    card = Card(*jnp.ones((2, len(edges) - 1), weights.dtype))
    first = card, jnp.zeros((len(learner), 3), weights.dtype)
    recall, *after = lax.fori_loop(0, jnp.max(jnp.diff(edges)), step, first)[1].T
    return recall, Card(*after)


def evidence(bands: Bands) -> Evidence:
    """Return the evidence in each band.

    Derivatives are carried forwards with each card, so nothing is kept for a backward pass.
    """
    weights, reviews = bands.weights, Reviews(*map(jnp.ravel, bands.reviews))
    edges = bands.edges + jnp.arange(0, len(reviews.gap), bands.reviews.gap.shape[1])[:, None]
    (count, size), dtype, lanes = weights.shape, weights.dtype, edges.shape[1] - 1
    in_lanes, directions = jnp.repeat(weights.T, lanes, axis=1), jnp.eye(size, dtype=dtype)

    def step(carry: _Walk, number: Array) -> tuple[_Walk, Array]:
        (card, tangents, loss, slope), (_, row) = carry, _rows(reviews, edges, number)

        def nudged(nudge: Array, card: Card) -> tuple[Card, Array]:
            return _studied(in_lanes + nudge[:, None], card, row)

        (card, recall), along = jax.linearize(nudged, jnp.zeros(size, dtype), card)
        tangents, rates = jax.vmap(along)(directions, tangents)
        scored, lapsed = row.gap > 0, row.grade == LAPSE
        loss -= jnp.where(scored, jnp.log(jnp.where(lapsed, 1 - recall, recall)), 0)
        # Both are in standard deviations of the answer.
        precision = jnp.where(scored, lax.rsqrt(recall * (1 - recall)), 0)[None]
        rates, error = rates * precision, jnp.where(lapsed, recall, recall - 1)[None] * precision
        return (card, tangents, loss, slope + rates * error), rates

    def stride(number: Array, carry: tuple[_Walk, Array]) -> tuple[_Walk, Array]:
        walk, rates = lax.scan(step, carry[0], number * _STRIDE + jnp.arange(_STRIDE))
        rates = rates.reshape(_STRIDE, size, count, lanes).transpose(2, 1, 0, 3)
        rates = rates.reshape(count, size, -1)
        return walk, carry[1] + jax.vmap(lambda band: contract(band, band, (1, 1)))(rates)

    ones, zeros = jnp.ones_like(in_lanes[0]), jnp.zeros_like(in_lanes)
    walk = Card(ones, ones), Card(zeros, zeros), zeros[0], zeros
    first = walk, jnp.zeros((count, size, size), dtype)
    strides = -(-jnp.max(jnp.diff(edges)) // _STRIDE)
    (_, _, *sums), information = lax.fori_loop(0, strides, stride, first)
    loss, slope = (part.reshape(*part.shape[:-1], count, lanes).sum(axis=-1).T for part in sums)
    return Evidence(loss, slope, information)


def _studied(weights: Array, card: Card, row: Reviews) -> tuple[Card, Array]:
    """Return the card after a row, and the chance of recall before it."""
    memory, days = Fsrs(weights), jnp.maximum(row.gap, 0)

    def chosen(later: Array, *firsts: Array) -> Array:
        for grade, first in enumerate(firsts, LAPSE):
            later = jnp.where((row.gap == FIRST) & (row.grade == grade), first, later)
        return later

    # The four new cards are worked out once, and not in each lane.
    firsts = (memory.first(grade) for grade in range(LAPSE, LAPSE + 4))
    after = jax.tree.map(chosen, memory.review(card, days, row.grade), *firsts)
    return after, memory.recall(card, days)


def _rows(reviews: Reviews, edges: Array, number: Array) -> tuple[Array, Reviews]:
    """Return each lane's place and row. Past its end a lane begins cards, which have no place."""
    at = edges[..., :-1].ravel() + number
    live = at < edges[..., 1:].ravel()
    gap, grade = (gather(column, jnp.where(live, at, 0)) for column in reviews)
    return jnp.where(live, at, len(reviews.gap)), Reviews(jnp.where(live, gap, FIRST), grade)
