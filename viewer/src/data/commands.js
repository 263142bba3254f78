// What commands have beyond other slices: waiting stages, a call, bytes and dependencies.

import { sumDifferences, unzigzag } from '#viewer/data/format.js';
import { firstAbove, sortTimes } from '#viewer/data/sorted.js';
import { Steps } from '#viewer/data/steps.js';

/** @import { Row, Slices } from '#viewer/data/slices.js' */

/** How far ahead of a moment to look for the commands that were waiting then. */
const MAX_LOOK_AHEAD = 200_000;

export class Commands {
  /** @type {Map<number, { command: number, waiters: number[] }>} */
  #relatives = new Map();

  /**
   * Takes over the stored columns. Command N is slice N.
   * @param {Record<'call' | 'queued' | 'submit' | 'bytes' | 'waiter' | 'awaited' | 'blocker', Float64Array>} columns
   * @param {Slices} slices
   */
  constructor({ call, queued, submit, bytes, waiter, awaited, blocker }, slices) {
    this.slices = slices;
    this.count = call.length;
    /** The slice of the call that enqueued each, or -1. */
    this.call = sumDifferences(call);
    this.queued = queued;
    this.submit = submit;
    this.bytes = bytes;
    /** Each dependency is a command that waits, in order, and the one that it waits for. */
    this.waiter = sumDifferences(waiter);
    this.awaited = sumDifferences(awaited);
    /** The command before each in its queue, if it had to wait for that one, or else -1. */
    this.blocker = blocker;
    for (let command = 0; command < this.count; command++) {
      queued[command] = (call[command] < 0 ? 0 : slices.start[call[command]]) + unzigzag(queued[command]);
      submit[command] = slices.start[command] - submit[command];
      blocker[command] = blocker[command] === 0 ? -1 : command - unzigzag(blocker[command]);
    }
  }

  /**
   * The command that `slice` is or enqueued, or -1, and the commands that waited for that one.
   * @param {number} slice
   */
  relativesOf(slice) {
    // Finding them takes a pass over every command, and each frame asks about the same two slices.
    if (this.#relatives.size > 64) this.#relatives.clear();
    const relatives = this.#relatives.get(slice) ?? this.#findRelatives(slice);
    this.#relatives.set(slice, relatives);
    return relatives;
  }

  /** @param {number} slice */
  #findRelatives(slice) {
    const command = slice < this.count ? slice : this.call.indexOf(slice);
    const waiters = [];
    for (let at = this.awaited.indexOf(command); at >= 0; at = this.awaited.indexOf(command, at + 1)) {
      waiters.push(this.waiter[at]);
    }
    return { command, waiters };
  }

  /**
   * The commands that `command` waited for.
   * @param {number} command
   */
  awaitedBy(command) {
    return this.awaited.subarray(firstAbove(this.waiter, command - 1), firstAbove(this.waiter, command));
  }

  /**
   * Of all that `command` waited for, in its wait list or in its queue, the one that ended last, or -1.
   * @param {number} command
   */
  lastAwaitedBy(command) {
    const { end } = this.slices;
    return this.awaitedBy(command).reduce(
      (last, other) => (last < 0 || end[other] > end[last] ? other : last),
      this.blocker[command],
    );
  }

  /**
   * How many commands were ahead of `command` in its queue when it was queued, and the first of them.
   * @param {number} command
   */
  aheadOf(command) {
    const { end, merged } = this.slices;
    let [count, first] = [0, command];
    for (let before = this.blocker[command]; before >= 0; before = this.blocker[before]) {
      if (count > 0 && end[before] <= this.queued[command]) break;
      count += merged[before] || 1;
      first = before;
    }
    return { count, first };
  }

  /**
   * How many of a queue's commands had not started, and how many of those had been submitted.
   * @param {Row} queue all the slices of its lane
   */
  backlog({ first, end }) {
    const [queued, submit, start] = [this.queued, this.submit, this.slices.start].map((times) =>
      sortTimes(times.slice(first, end)),
    );
    return { waiting: Steps.ofIntervals(queued, start), submitted: Steps.ofIntervals(submit, start) };
  }

  /**
   * The commands in `rows` that were waiting at `time`, the next to start first.
   * @param {Row[]} rows
   * @param {number} time
   * @param {number} wanted the most to look for in each row
   */
  waitingAt(rows, time, wanted) {
    const { start } = this.slices;
    const waiting = [];
    for (const row of rows) {
      const next = firstAbove(start, time, row.first, row.end);
      const [end, enough] = [Math.min(row.end, next + MAX_LOOK_AHEAD), waiting.length + wanted];
      for (let command = next; command < end && waiting.length < enough; command++) {
        if (this.queued[command] <= time) waiting.push(command);
      }
    }
    return waiting.sort((a, b) => start[a] - start[b]);
  }
}
