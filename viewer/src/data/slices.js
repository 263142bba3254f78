// Every slice of the page, in columns, and the questions that are asked of a row of them.

import { firstAbove, sortTimes } from '#viewer/data/sorted.js';

/** @import { Label, Span } from '#viewer/data/format.js' */

/** @typedef {{ first: number, end: number }} Row the slices `first..end` */

export class Slices {
  /**
   * Takes over the stored columns.
   * @param {Record<'gap' | 'duration' | 'idle' | 'label' | 'merged', Float64Array>} columns
   * @param {Row[]} rows in the order of their slices
   * @param {Label[]} labels
   */
  constructor({ gap, duration, idle, label, merged }, rows, labels) {
    this.rows = rows;
    this.labels = labels;
    this.count = gap.length;
    this.start = gap;
    this.end = duration;
    this.label = new Uint32Array(label);
    /** How many short slices each one stands for in a summarised page, or 0 if it is only itself. */
    this.merged = merged;
    /** The total time of all earlier slices, so that the busy time of any span is one subtraction. */
    this.busyBefore = new Float64Array(this.count + 1);
    for (const row of rows) this.#place(row, idle);
    this.rowEnds = rows.map((row) => row.end);
    this.withProblems = this.withLabels((candidate) => candidate.problem !== undefined);
  }

  /**
   * Turns gaps and durations into starts and ends.
   * @param {Row} row
   * @param {Float64Array} idle
   */
  #place(row, idle) {
    const { start, end, busyBefore } = this;
    let time = 0;
    for (let slice = row.first; slice < row.end; slice++) {
      busyBefore[slice + 1] = busyBefore[slice] + end[slice] - idle[slice];
      start[slice] = time += start[slice];
      end[slice] = time += end[slice];
    }
  }

  /** @param {number} slice */
  labelOf(slice) {
    return this.labels[this.label[slice]];
  }

  /** @param {number} slice */
  rowOf(slice) {
    return this.rows[firstAbove(this.rowEnds, slice)];
  }

  /** @param {number} slice */
  busy(slice) {
    return this.busyBefore[slice + 1] - this.busyBefore[slice];
  }

  /**
   * The slices of `row` that touch a span.
   * @param {Row} row
   * @param {Span} span
   * @returns {Row}
   */
  within(row, [from, to]) {
    const first = firstAbove(this.end, Math.ceil(from) - 1, row.first, row.end);
    return { first, end: firstAbove(this.start, to, first, row.end) };
  }

  /**
   * The slice of `row` that is closest to `time`, or -1 if none is within `reach`.
   * @param {Row} row
   * @param {number} time
   */
  nearest(row, time, reach = Infinity) {
    const next = firstAbove(this.end, time, row.first, row.end);
    const toNext = next < row.end ? this.start[next] - time : Infinity;
    const toPrevious = next > row.first ? time - this.end[next - 1] : Infinity;
    if (row.first === row.end || Math.min(toNext, toPrevious) > reach) return -1;
    return toNext <= toPrevious ? next : next - 1;
  }

  /**
   * The slices whose label passes `test`, in order.
   * @param {(label: Label, index: number) => boolean} test
   */
  withLabels(test) {
    const passes = Uint8Array.from(this.labels, (label, index) => Number(test(label, index)));
    if (!passes.includes(1)) return new Uint32Array();
    const found = new Uint32Array(this.count);
    let length = 0;
    for (let slice = 0; slice < this.count; slice++) if (passes[this.label[slice]]) found[length++] = slice;
    return found.slice(0, length);
  }

  /**
   * How much of a span each label takes, the largest first.
   * @param {Span} span
   * @param {Row[]} rows those that count
   */
  totals(span, rows) {
    const totals = this.labels.map((_, label) => ({ label, count: 0, ns: 0 }));
    for (const row of rows) {
      const { first, end } = this.within(row, span);
      for (let slice = first; slice < end; slice++) {
        const total = totals[this.label[slice]];
        const whole = this.end[slice] - this.start[slice];
        const inside = Math.min(this.end[slice], span[1]) - Math.max(this.start[slice], span[0]);
        if (inside === 0 && whole > 0) continue;
        total.count += this.merged[slice] || 1;
        total.ns += inside === whole ? this.busy(slice) : (this.busy(slice) * inside) / whole;
      }
    }
    return totals.filter(({ count }) => count > 0).sort((a, b) => b.ns - a.ns);
  }

  /**
   * How much of a span at least one of `rows` or of `others` covers. Time that several share counts once.
   * @param {Span} span
   * @param {Row[]} rows
   * @param {Span[]} others
   */
  covered(span, rows, others) {
    const visible = rows.map((row) => this.within(row, span));
    const count = visible.reduce((sum, { first, end }) => sum + end - first, others.length);
    const [opens, closes] = [new Float64Array(count), new Float64Array(count)];
    let length = 0;
    const add = (/** @type {number} */ from, /** @type {number} */ to) => {
      opens[length] = Math.min(Math.max(from, span[0]), span[1]);
      closes[length++] = Math.min(Math.max(to, span[0]), span[1]);
    };
    for (const { first, end } of visible) {
      // Where the pieces of a merged slice lay is not known, so they count as if they came first in it.
      for (let slice = first; slice < end; slice++)
        add(this.start[slice], this.start[slice] + this.busy(slice));
    }
    for (const [from, to] of others) add(from, to);
    [opens, closes].forEach(sortTimes);
    // With both sorted, nothing is open exactly between one close and the next open.
    let ns = 0;
    for (let index = 0; index < count; index++) {
      ns += closes[index] - Math.max(opens[index], index > 0 ? closes[index - 1] : span[0]);
    }
    return ns;
  }
}
