// A set of slices that is highlighted, and walked in time order.

import { firstAbove } from '#viewer/data/sorted.js';

/** @import { Row, Slices } from '#viewer/data/slices.js' */

export class Matches {
  /**
   * @param {Slices} slices
   * @param {Uint32Array} members sorted
   */
  constructor(slices, members) {
    this.slices = slices;
    this.members = members;
  }

  /**
   * The first match that starts at `time` or later, or else the first of all; -1 if there are none.
   * @param {number} time
   */
  from(time) {
    return this.#beside(Math.ceil(time), -1, 1);
  }

  /**
   * The match that comes after `slice` (1) or before it (-1), wrapping around.
   * @param {number} slice
   * @param {1 | -1} direction
   */
  next(slice, direction) {
    return this.#beside(this.slices.start[slice], slice, direction);
  }

  /**
   * The place of `slice` in time order, from 1, or 0 if it is no match.
   * @param {number} slice
   */
  position(slice) {
    if (this.members[firstAbove(this.members, slice) - 1] !== slice) return 0;
    const splits = this.#split(this.slices.start[slice], slice + 0.5);
    return splits.reduce((sum, { first, split }) => sum + split - first, 0);
  }

  /** The match that lasts longest, or -1. */
  longest() {
    const { slices, members } = this;
    return members.reduce(
      (best, slice) => (slices.busy(slice) > slices.busy(best) ? slice : best),
      members[0] ?? -1,
    );
  }

  /**
   * The matches that lie in some rows.
   * @param {Row[]} rows
   */
  inRows(rows) {
    const { members } = this;
    const kept = new Uint32Array(members.length);
    let length = 0;
    for (const { first, end } of rows.toSorted((a, b) => a.first - b.first)) {
      const inRow = members.subarray(firstAbove(members, first - 1), firstAbove(members, end - 1));
      kept.set(inRow, length);
      length += inRow.length;
    }
    return new Matches(this.slices, kept.subarray(0, length));
  }

  /**
   * @param {number} time
   * @param {number} slice
   * @param {1 | -1} direction
   */
  #beside(time, slice, direction) {
    const { members, slices } = this;
    const splits = this.#split(time, slice + direction / 2);
    const ahead = splits.flatMap(({ first, split, end }) => {
      const at = direction > 0 ? split : split - 1;
      return at >= first && at < end ? [members[at]] : [];
    });
    const wrapped = splits.map(({ first, end }) => members[direction > 0 ? first : end - 1]);
    const candidates = ahead.length > 0 ? ahead : wrapped;
    return candidates.sort((a, b) => direction * (slices.start[a] - slices.start[b] || a - b))[0] ?? -1;
  }

  /**
   * For each row with matches: their places in `members`, and where those that come after a point begin.
   * Slices that start together are ordered by number.
   * @param {number} time
   * @param {number} number between two slices' numbers
   */
  #split(time, number) {
    const { members, slices } = this;
    const placeOf = (/** @type {number} */ slice) => firstAbove(members, slice - 1);
    return slices.rows.flatMap((row) => {
      const [first, end] = [placeOf(row.first), placeOf(row.end)];
      if (first === end) return [];
      const earliest = firstAbove(slices.start, time - 1, row.first, row.end);
      const latest = firstAbove(slices.start, time, earliest, row.end);
      return [{ first, end, split: placeOf(Math.min(Math.max(Math.ceil(number), earliest), latest)) }];
    });
  }
}

/**
 * A test for text that holds `query`, in any case. A query that ends in a handle's number, such as
 * `mem#1`, does not match a longer number.
 * @param {string} query
 */
export function textTest(query) {
  const literal = query.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const pattern = new RegExp(/#\d+$/.test(query) ? `${literal}(?!\\d)` : literal, 'i');
  return (/** @type {string} */ text) => pattern.test(text);
}
