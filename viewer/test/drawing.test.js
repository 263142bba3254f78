// The arithmetic behind the picture: pixels of a row, the viewport, the overview's bins and units.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { binTime } from '../src/timeline/overview.js';
import { rasterRow } from '../src/timeline/raster.js';
import { Viewport } from '../src/timeline/viewport.js';
import { formatBytes, formatDuration, formatMoment } from '../src/units.js';
import { slicesOf } from './samples.js';

/**
 * A row as ten pixels, each the number of its label from 1, or 0 where nothing is drawn.
 * @param {number[][]} row
 * @param {number} nsPerPixel
 * @param {Uint32Array} [matches]
 */
function raster(row, nsPerPixel, matches, from = 0) {
  const [slices, line] = [slicesOf(row), new Uint32Array(10)];
  rasterRow(line, slices, slices.rows[0], {
    from,
    nsPerPixel,
    cell: 1,
    colours: Uint32Array.of(1, 2, 3),
    matches,
  });
  return {
    labels: line.map((pixel) => pixel & 0xff).join(''),
    alphas: [...line].map((pixel) => pixel >>> 24),
  };
}

/** Slices of label 0 that fill 100 µs, but for one with another label. */
const crowd = (/** @type {number} */ odd, /** @type {number} */ label) =>
  Array.from({ length: 100_000 }, (_, index) => [index, index + 1, index === odd ? label : 0]);

test('wide slices cover their pixels, also when they reach past the edges', () => {
  assert.equal(
    raster(
      [
        [0, 130, 0],
        [150, 170, 1],
        [180, 1e12, 0],
      ],
      10,
      undefined,
      100,
    ).labels,
    '1110022011',
  );
});

test('a slice of no length still takes a pixel', () => {
  assert.equal(raster([[35, 35, 1]], 10).labels, '0002000000');
});

test('a shared pixel shows what takes most of its time, and is paler when idle', () => {
  const { labels, alphas } = raster(
    [
      [0, 1, 0],
      [1, 9, 1],
      [9, 10, 0],
      [21, 22, 0],
    ],
    10,
  );
  assert.equal(labels, '2010000000');
  assert.ok(alphas[0] === 255 && alphas[2] < 160);
});

test('one failure or match in a crowd still shows', () => {
  assert.equal(raster(crowd(71_234, 2), 10_000).labels, '1111111311');
  const { labels, alphas } = raster(crowd(31_234, 1), 10_000, Uint32Array.of(31_234));
  assert.equal(labels, '1112111111');
  assert.ok(alphas[3] === 255 && alphas[4] < 80);
});

test('a long neighbour does not paint over a short failure', () => {
  assert.equal(
    raster(
      [
        [10, 11, 2],
        [11, 60, 0],
      ],
      10,
    ).labels,
    '0311110000',
  );
});

test('zooming keeps its anchor, and the view stays inside the run', () => {
  const viewport = new Viewport([0, 1e6]);
  viewport.zoom(4, 0.25);
  assert.deepEqual(viewport.goal, [187_500, 437_500]);
  viewport.pan(100);
  assert.deepEqual(viewport.goal, [750_000, 1e6]);
  viewport.zoom(1e12, 1);
  assert.deepEqual(viewport.goal, [1e6 - 50, 1e6]);
  viewport.zoom(1e-12);
  assert.deepEqual(viewport.goal, [0, 1e6]);
});

test('a glide ends, even over nanoseconds after days', () => {
  const viewport = Object.assign(new Viewport([0, 1e15]), { width: 2000 });
  viewport.show([9e14, 9e14 + 50]);
  let frames = 0;
  while (viewport.glide(0.3) && frames < 1000) frames++;
  assert.deepEqual(viewport.shown, viewport.goal);
});

test('ticks are round and far enough apart', () => {
  const viewport = Object.assign(new Viewport([130, 1130]), { width: 1000 });
  assert.deepEqual(viewport.ticks(120), { step: 200, times: [200, 400, 600, 800, 1000] });
});

test('the overview spreads a slice over its bins', () => {
  const slices = slicesOf([
    [5, 25, 0],
    [25, 30, 1],
  ]);
  const layers = binTime(slices, slices.rows, ['kernel', 'write'], [0, 40], 4);
  assert.deepEqual(
    layers.map((layer) => [...layer]),
    [
      [5, 10, 5, 0],
      [0, 0, 5, 0],
    ],
  );
});

test('numbers have three digits, and round up into the next unit', () => {
  assert.deepEqual([0, 999, 1234, 99_960, 999_600, 3.6e12].map(formatDuration), [
    '0 ns',
    '999 ns',
    '1.23 µs',
    '100 µs',
    '1.00 ms',
    '3600 s',
  ]);
  assert.deepEqual([1023, 1536, 2 ** 30].map(formatBytes), ['1023 B', '1.50 KiB', '1.00 GiB']);
});

test('a moment has the digits that its step needs', () => {
  assert.equal(formatMoment(1_500_000_000, 5e8), '1.5 s');
  assert.equal(formatMoment(1_234_567_890), '1.234\u202f567\u202f890 s');
});
