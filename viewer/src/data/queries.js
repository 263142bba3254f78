// What the text in the search box means.
//
// Every row of a table and every piece of advice has a query of its own, such as `kernel:blur`. Clicking one only
// runs that query, so the box and the address always hold text that gives the same matches when it is typed.

import { formatShape } from '#viewer/data/kernels.js';
import { textTest } from '#viewer/data/matches.js';

/** @import { Category, Label, Table, Target } from '#viewer/data/format.js' */
/** @import { Profile } from '#viewer/data/load.js' */

/**
 * The slices that a query finds, sorted. `worst` are those of the process that advice gives the figures of.
 * @typedef {{ members: Uint32Array, worst?: Uint32Array }} Found
 */

/** @type {Record<Table['id'], string>} */
const PREFIXES = {
  ranks: 'rank',
  kernels: 'kernel',
  transfers: 'transfer',
  ranges: 'range',
  calls: 'call',
  queues: 'queue',
  contexts: 'context',
};

/** @type {Map<string, Category[]>} the prefixes after which any part of a name will do */
const CATEGORIES = new Map([
  ['kernel', ['kernel']],
  ['transfer', ['write', 'read', 'copy', 'map']],
  ['range', ['range']],
  ['mark', ['mark']],
  ['call', ['enqueue', 'wait', 'build', 'call']],
]);

/** No error code has to hold these words, but they are what people look for. */
const FAILURE = /^(fail(s|ed|ing|ures?)?|errors?)$/i;

/**
 * A text box drops line breaks, and nobody sees spaces at the ends.
 * @param {string} text
 */
const tidy = (text) => text.replace(/\s+/g, ' ').trim();

export class Queries {
  /** @type {Map<string, Target>} */
  #targets = new Map();
  /** @type {Map<Target, string>} */
  #queries = new Map();

  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    for (const { rule, target } of profile.manifest.advice) this.#add(`advice:${rule}`, target);
    for (const { id, rows } of profile.manifest.tables) {
      for (const { cells, target } of rows) {
        const name = id === 'ranks' ? `${cells[0]}`.replace(/^rank /, '') : cells[0];
        this.#add(`${PREFIXES[id]}:${name}`, target);
      }
    }
    for (const { name, analyses } of profile.manifest.kernels) {
      for (const { launch, target } of analyses) this.#add(`kernel:${name} ${formatShape(launch)}`, target);
    }
  }

  /**
   * @param {string} wanted
   * @param {Target | undefined} target
   */
  #add(wanted, target) {
    if (!target) return;
    let query = tidy(wanted);
    for (let number = 2; this.#targets.has(query); number++) query = `${tidy(wanted)} ${number}`;
    this.#targets.set(query, target);
    this.#queries.set(target, query);
  }

  /**
   * The query that finds a target of the manifest.
   * @param {Target} target
   */
  of(target) {
    return this.#queries.get(target) ?? '';
  }

  /**
   * Looks at targets, names and errors.
   * @param {string} query
   * @returns {Found}
   */
  byName(query) {
    const target = this.#targets.get(tidy(query));
    if (target) return this.#slicesOf(target);
    const [, prefix = '', rest = ''] = /^([a-z]+):(?!:)\s*(.*)$/i.exec(query) ?? [];
    const categories = CATEGORIES.get(prefix.toLowerCase());
    const test = textTest(categories ? rest : query);
    const wantsFailures = FAILURE.test(categories ? rest : query);
    /** @param {Label} label */
    const passes = ({ name, symbol, category, problem, failed = false }) =>
      (categories?.includes(category) ?? true) &&
      ([name, symbol, problem].some((text) => text !== undefined && test(text)) || (wantsFailures && failed));
    return { members: this.profile.slices.withLabels(passes) };
  }

  /**
   * Looks at arguments and stacks, which takes much longer.
   * @param {string} query
   * @param {AbortSignal} signal
   * @returns {Promise<Found>}
   */
  async byText(query, signal) {
    return { members: await this.profile.texts.find(textTest(query), signal) };
  }

  /**
   * @param {Target} target
   * @returns {Found}
   */
  #slicesOf({ labels, lanes = [], instances }) {
    if (labels) {
      const wanted = new Set(labels);
      return { members: this.profile.slices.withLabels((_, label) => wanted.has(label)) };
    }
    if (instances) {
      const [first, ...ends] = instances;
      const [worst, members] = ends.map(
        (end) => new Uint32Array(this.profile.instances.subarray(first, end)),
      );
      return { members: members.sort(), worst };
    }
    const members = new Uint32Array(lanes.reduce((sum, [first, end]) => sum + end - first, 0));
    let length = 0;
    for (const [first, end] of lanes) for (let slice = first; slice < end; slice++) members[length++] = slice;
    return { members: members.sort() };
  }
}
