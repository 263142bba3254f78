// The arithmetic behind the view of a kernel: the pieces of a line, the roofline's axes and the bins of launches.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { binLaunches } from '../src/kernel/launches.js';
import { logAxis } from '../src/kernel/roofline.js';
import { Colourer } from '../src/kernel/syntax.js';
import { formatAmount, formatFlops, formatShare } from '../src/units.js';
import { seeded, slicesOf } from './samples.js';

/** @import { Site } from '../src/data/kernels.js' */

const site = (/** @type {string} */ text, /** @type {number} */ column) =>
  /** @type {Site} */ ({ text, column, at_stake_ns: 0 });

test('a site is found by its byte, and an inner one shows inside an outer one', () => {
  const [outer, inner, misplaced] = [site('a[b[i]]', 10), site('b[i]', 12), site('c[i]', 2)];
  const pieces = new Colourer().pieces('/* é */ a[b[i]] = c[i];', [inner, outer, misplaced]);
  assert.deepEqual(
    pieces.filter(({ site }) => site).map(({ text, site }) => [text, site]),
    [
      ['a[', outer],
      ['b[i]', inner],
      [']', outer],
    ],
  );
});

test('a comment may span lines, and a string opens none', () => {
  const colourer = new Colourer();
  const lines = ['printf("/*"); int4 if_x; /*/ if', '', '/ for', 'x */ for'];
  const styled = lines.flatMap((line) => colourer.pieces(line, []).filter(({ style }) => style));
  assert.deepEqual(
    styled.map(({ text, style }) => `${style} ${text}`),
    ['literal "/*"', 'type int4', 'comment /*/ if', 'comment / for', 'comment x */', 'keyword for'],
  );
});

test('the pieces of any line add up to that line', () => {
  const [random, colourer] = [seeded(5), new Colourer()];
  const parts = ['/', '*', '"', "'", '\\', '#', ' ', '\t', 'if', 'a[i]', '1.f', '😀', '\r'];
  for (let round = 0; round < 2000; round++) {
    const line = Array.from({ length: random(12) }, () => parts[random(parts.length)]).join('');
    const pieces = colourer.pieces(line, [site('a[i]', random(8))]);
    assert.equal(pieces.map(({ text }) => text).join(''), line);
  }
});

test('an axis holds its values, ignores zeros and has few ticks', () => {
  const axis = logAxis([0, 0.1, 1000], 100, 0);
  assert.deepEqual(axis.ticks, [0.1, 1, 10, 100, 1000]);
  assert.equal(Math.round(axis.place(10)), 50);
  assert.ok(axis.place(0.1) < 100 && axis.place(1000) > 0);
  assert.ok(logAxis([1e-9, 1e15], 0, 100).ticks.length <= 8);
});

test('a bin of launches keeps its shortest and its longest, and skips those without times', () => {
  const slices = slicesOf([
    [0, 0],
    [10, 12],
    [20, 27],
    [30, 33],
    [100, 105],
  ]);
  assert.deepEqual(binLaunches(slices, Uint32Array.of(0, 1, 2, 3, 4), 3).bins, [
    { index: 0, least: 2, most: 7, slice: 2 },
    { index: 2, least: 5, most: 5, slice: 4 },
  ]);
});

test('amounts, rates and shares have few digits', () => {
  assert.deepEqual([0.125, 32, 999_700, 2 ** 30].map(formatAmount), ['0.125', '32', '1 M', '1.07 G']);
  assert.equal(formatFlops(6.1e13), '61.0 Tflop/s');
  assert.deepEqual([0, 0.0001, 0.004, 0.876].map(formatShare), ['0%', '<0.1%', '0.4%', '88%']);
});
