// The searches over a profile's columns, against the slow and plain ways of getting the same answers.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Matches, textTest } from '../src/data/matches.js';
import { firstAbove, nextAbove } from '../src/data/sorted.js';
import { Steps } from '../src/data/steps.js';
import { randomRow, seeded, slicesOf } from './samples.js';

test('both searches find the first value above a limit', () => {
  const random = seeded(1);
  const values = Float64Array.from({ length: 300 }, () => random(100)).sort((a, b) => a - b);
  for (let round = 0; round < 2000; round++) {
    const [limit, from] = [random(102) - 1, random(300)];
    const to = from + random(301 - from);
    const expected = from + values.slice(from, to).filter((value) => value <= limit).length;
    assert.deepEqual(
      [firstAbove(values, limit, from, to), nextAbove(values, limit, from, to, 1 + random(40))],
      [expected, expected],
    );
  }
});

test('steps give the maximum of any span', () => {
  const random = seeded(2);
  for (const length of [0, 1, 16, 17, 256, 5000]) {
    const values = Float64Array.from({ length }, () => random(1e6));
    const steps = new Steps(
      values.map((_, index) => index),
      values,
    );
    assert.equal(steps.peak, Math.max(0, ...values));
    for (let round = 0; round < 100; round++) {
      const [from, width] = [random(length + 1), 1 + random(length + 1)];
      const covered = values.subarray(Math.min(from, length - 1), from + width + 1);
      assert.equal(steps.maxima(from, width, 1)[0], Math.max(0, ...covered));
    }
  }
});

test('columns show each change at most a quarter of a column early, and lose no peak', () => {
  const random = seeded(3);
  const times = Float64Array.from({ length: 50_000 }, (_, index) => 1e6 + 40 * index + random(40));
  const values = times.map(() => (random(500) ? 1 + random(3) : random(1000)));
  const steps = new Steps(times, values);
  for (const span of [100, 600, 2777.7, 1e5, 1e7]) {
    const columns = steps.columns(0, span, Math.ceil(4e6 / span));
    columns.forEach((value, index) => {
      const [least] = steps.maxima((index + 0.25) * span, 0.75 * span, 1);
      const [most] = steps.maxima(index * span, 1.25 * span, 1);
      assert.ok(least <= value && value <= most, `column ${index} of ${span} ns`);
    });
    assert.ok(columns.includes(steps.peak));
  }
});

test('steps count open intervals, and not empty ones', () => {
  const steps = Steps.ofIntervals(Float64Array.of(1, 2, 2, 9), Float64Array.of(2, 4, 6, 9));
  assert.deepEqual(
    [0, 1, 2, 4, 6, 9].map((time) => steps.at(time)),
    [0, 1, 2, 1, 0, 0],
  );
  assert.equal(steps.peak, 2);
});

test('the nearest slice must be within reach', () => {
  const slices = slicesOf([
    [10, 20],
    [40, 40],
    [50, 60],
  ]);
  const found = [0, 8, 15, 22, 30, 39, 55, 70].map((time) => slices.nearest(slices.rows[0], time, 3));
  assert.deepEqual(found, [-1, 0, 0, 0, -1, 1, 2, -1]);
});

test('totals count only the part of a slice that is inside the span', () => {
  const slices = slicesOf(
    [
      [0, 10, 0],
      [12, 14, 1],
      [30, 40, 1],
    ],
    [[5, 50, 0]],
  );
  assert.deepEqual(slices.totals([8, 20], slices.rows), [
    { label: 0, count: 2, ns: 14 },
    { label: 1, count: 1, ns: 2 },
  ]);
});

test('time that several rows or a pause cover counts once', () => {
  const random = seeded(4);
  const rows = [randomRow(random, 40), randomRow(random, 25), []];
  const slices = slicesOf(...rows);
  for (let round = 0; round < 200; round++) {
    const [from, pause] = [random(100), random(100)];
    const to = from + random(60);
    const spans = [...rows.flat(), [pause, pause + 9]];
    const times = Array.from({ length: to - from }, (_, index) => from + index);
    const expected = times.filter((time) => spans.some(([start, end]) => start <= time && time < end));
    assert.equal(slices.covered([from, to], slices.rows, [[pause, pause + 9]]), expected.length);
  }
});

test('matches are walked in time order across rows, both ways and around', () => {
  const random = seeded(3);
  const slices = slicesOf(randomRow(random, 60), randomRow(random, 1), randomRow(random, 40));
  const matches = new Matches(
    slices,
    slices.withLabels(({ name }) => name === 'a'),
  );
  const order = [...matches.members].sort((a, b) => slices.start[a] - slices.start[b] || a - b);
  assert.ok(order.length > 20);
  assert.equal(matches.from(0), order[0]);
  order.forEach((slice, place) => {
    assert.equal(matches.position(slice), place + 1);
    assert.equal(matches.next(slice, 1), order[(place + 1) % order.length]);
    assert.equal(matches.next(slice, -1), order.at(place - 1));
  });
});

test('without matches there is nowhere to go', () => {
  const matches = new Matches(slicesOf([[0, 1]]), new Uint32Array());
  assert.deepEqual(
    [matches.from(0), matches.next(0, -1), matches.longest(), matches.position(0)],
    [-1, -1, -1, 0],
  );
});

test('a query is plain text, and a handle matches only itself', () => {
  assert.deepEqual(['Sum(a*)', 'sumaa'].map(textTest('sum(A*)')), [true, false]);
  assert.deepEqual(['{mem#1}', 'mem#1', 'mem#12'].map(textTest('mem#1')), [true, true, false]);
});
