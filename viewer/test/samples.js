// Small and random data for the unit tests.

import { Slices } from '../src/data/slices.js';

/** @import { Label } from '../src/data/format.js' */

/** @type {Label[]} */
export const LABELS = [
  { name: 'a', category: 'kernel' },
  { name: 'b', category: 'write' },
  { name: 'b', category: 'write', problem: 'CL_OUT_OF_RESOURCES' },
];

/**
 * Gives whole numbers below a limit, the same ones in every run.
 * @param {number} seed
 */
export function seeded(seed) {
  return (/** @type {number} */ limit) => (seed = (seed * 48271) % 2147483647) % limit;
}

/** @param {number[][][]} rows of slices, each a start, an end and perhaps one of `LABELS` */
export function slicesOf(...rows) {
  let count = 0;
  const bounds = rows.map((row) => ({ first: count, end: (count += row.length) }));
  const column = (/** @type {(slice: number[], before?: number[]) => number} */ value) =>
    Float64Array.from(rows.flatMap((row) => row.map((slice, index) => value(slice, row[index - 1]))));
  const columns = {
    gap: column(([start], before) => start - (before?.[1] ?? 0)),
    duration: column(([start, end]) => end - start),
    label: column((slice) => slice[2] ?? 0),
    idle: column(() => 0),
    merged: column(() => 0),
  };
  return new Slices(columns, bounds, LABELS);
}

/**
 * A row in which some slices are empty and some touch.
 * @param {(limit: number) => number} random
 * @param {number} length
 */
export function randomRow(random, length) {
  let time = 0;
  return Array.from({ length }, () => [(time += random(3)), (time += random(3)), random(2)]);
}
