// A kernel's source, with the cost of each line. Under a line stand its faulty accesses and branches, and under
// the selected line all of them.

import { hasText } from '#viewer/data/kernels.js';
import { card, element, fill, link, part, plainTable } from '#viewer/dom.js';
import { formatAmount, formatBytes, formatDuration, formatPlural, formatShare } from '#viewer/units.js';
import { isFaulty, siteNote } from '#viewer/kernel/sites.js';
import { Colourer } from '#viewer/kernel/syntax.js';

/** @import { Analysis, Line, Site, Spot } from '#viewer/data/kernels.js' */
/** @import { State } from '#viewer/state.js' */

/** So many lines in a row that did not run are folded away, but for `CONTEXT` at either end. */
const MIN_FOLDED = 12;
const CONTEXT = 3;
/** In a long kernel, only the costliest faults are spelled out until their lines are selected. */
const MAX_NOTED = 8;
const LONG_LISTING = 30;
const MAX_SHORTCUTS = 5;
const MAX_TEXTLESS = 12;

/** @type {{ title: string, meaning: string, show: (line: Line) => string | false }[]} */
const COUNTS = [
  { title: 'runs', meaning: 'runs', show: ({ executions }) => executions > 0 && formatAmount(executions) },
  {
    title: 'global',
    meaning: 'of global memory',
    show: (line) => line.global_bytes > 0 && formatBytes(line.global_bytes),
  },
  {
    title: 'local',
    meaning: 'of local memory',
    show: (line) => line.local_bytes > 0 && formatBytes(line.local_bytes),
  },
  { title: 'flop', meaning: 'flop', show: ({ flops }) => flops > 0 && formatAmount(flops) },
];

/** @typedef {{ line: Line, sites: Site[], row: HTMLTableRowElement, notes: HTMLElement, unfold?: () => void }} Entry */

export class Source {
  /** @type {Map<string, Entry>} by `keyOf` */
  #entries = new Map();
  /** @type {Entry | undefined} */
  #selected;

  /**
   * @param {State} state
   * @param {Analysis} analysis
   */
  constructor(state, analysis) {
    this.state = state;
    this.analysis = analysis;
    const lines = analysis.source.flatMap(({ lines }) => lines);
    this.largestShare = lines.reduce((most, { share }) => Math.max(most, share), 0);
    this.counts = COUNTS.filter(({ show }) => lines.some(show));
    this.noted = new Set(analysis.sites.filter((site) => isFaulty(site, analysis)).slice(0, MAX_NOTED));
    /** @type {Map<string, Site[]>} */
    this.sites = new Map();
    for (const site of analysis.sites.toSorted((a, b) => a.column - b.column)) {
      this.sites.set(keyOf(site), [...(this.sites.get(keyOf(site)) ?? []), site]);
    }
    const listings = analysis.source.filter(hasText);
    this.cards = [
      ...listings.map(({ file, lines }) =>
        card('Source', element('code', {}, file), this.#table(file, lines)),
      ),
      textlessCard(analysis),
    ];
  }

  /** @param {Spot} spot */
  select(spot) {
    const [before, entry] = [this.#selected, this.#entries.get(keyOf(spot))];
    this.#selected = entry;
    for (const changed of [before, entry]) if (changed) this.#annotate(changed);
    if (!entry) return;
    entry.unfold?.();
    const { top, bottom } = part('kernel').getBoundingClientRect();
    const last = entry.notes.hidden ? entry.row : entry.notes;
    if (
      entry.row.getBoundingClientRect().top < top + 2 * entry.row.offsetHeight ||
      last.getBoundingClientRect().bottom > bottom
    ) {
      entry.row.scrollIntoView({ block: 'center' });
    }
  }

  /**
   * @param {string} file
   * @param {Line[]} lines
   */
  #table(file, lines) {
    const heading = (/** @type {string} */ text, /** @type {string} */ className, title = '') =>
      element('th', { className, scope: 'col', title }, text);
    const titles = [
      heading('time', 'share', "The share of the kernel's time that the model puts on the line"),
      heading('line', 'number'),
      element('th', { className: 'text' }, ...this.#shortcuts(file, lines)),
      ...this.counts.map(({ title }) => heading(title, 'count', 'In one launch')),
    ];
    const colourer = new Colourer();
    const body = element('tbody');
    /** @type {Entry[]} the latest lines, if they did not run */
    const unrun = [];
    lines.forEach((line, index) => {
      const isAfterGap = index > 0 && line.line > lines[index - 1].line + 1;
      const entry = this.#entry(file, line, colourer);
      const hasRun = entry.row.classList.contains('ran');
      if (hasRun || isAfterGap) this.#fold(unrun.splice(0));
      if (isAfterGap) body.append(this.#wideRow('break', ''));
      if (!hasRun) unrun.push(entry);
      body.append(entry.row, entry.notes);
    });
    this.#fold(unrun);
    return element(
      'table',
      { className: 'source' },
      element('thead', {}, element('tr', {}, ...titles)),
      body,
    );
  }

  /**
   * Links to the costliest lines of a file that is too long to take in at once.
   * @param {string} file
   * @param {Line[]} lines
   */
  #shortcuts(file, lines) {
    const costly = lines.filter(({ share }) => share >= 0.01).sort((a, b) => b.share - a.share);
    if (lines.length < LONG_LISTING || costly.length === 0) return [];
    const links = costly
      .slice(0, MAX_SHORTCUTS)
      .map(({ line, share }) =>
        link(
          () => this.state.open({ ...this.state.lastSpot, file, line }),
          `${line} `,
          element('small', {}, formatShare(share)),
        ),
      );
    return ['costliest lines', ...links];
  }

  /**
   * A row with one cell, which starts under the code.
   * @param {string} className
   * @param {Node | string} content
   */
  #wideRow(className, content) {
    return element(
      'tr',
      { className },
      element('td', { colSpan: 2 }),
      element('td', { colSpan: 1 + this.counts.length }, content),
    );
  }

  /** @param {Entry[]} entries */
  #fold(entries) {
    if (entries.length < MIN_FOLDED) return;
    const folded = entries.slice(CONTEXT, -CONTEXT);
    const unfold = () => {
      for (const entry of folded) entry.row.hidden = false;
      opener.remove();
    };
    const opener = this.#wideRow(
      'folded',
      link(unfold, `${formatPlural(folded.length, 'line')} that did not run`),
    );
    folded[0].row.before(opener);
    for (const entry of folded) [entry.row.hidden, entry.unfold] = [true, unfold];
  }

  /**
   * @param {string} file
   * @param {Line} line
   * @param {Colourer} colourer
   */
  #entry(file, line, colourer) {
    const { state, analysis } = this;
    const key = keyOf({ file, line: line.line });
    const sites = this.sites.get(key) ?? [];
    const pieces = colourer.pieces(line.text, sites).map(({ text, style, site }) => {
      const piece = style ? element('span', { className: style }, text) : text;
      if (!site) return piece;
      return element(
        'mark',
        { className: isFaulty(site, analysis) ? 'faulty' : '', title: site.summary },
        piece,
      );
    });
    const share = element('td', { className: 'share' }, line.share >= 0.0005 && formatShare(line.share));
    share.style.setProperty('--share', `${(line.share / (this.largestShare || 1)) * 100}%`);
    const row = element(
      'tr',
      { className: line.executions > 0 || line.share > 0 || sites.length > 0 ? 'ran' : '' },
      share,
      element('td', { className: 'number' }, `${line.line}`),
      element('td', { className: 'text' }, element('code', {}, ...pieces)),
      ...this.counts.map(({ show }) => element('td', { className: 'count' }, show(line))),
    );
    // What wraps of a long line stands a little deeper than its start.
    row.style.setProperty(
      '--indent',
      `${Math.min(line.text.replaceAll('\t', '    ').search(/\S|$/), 16) + 4}ch`,
    );
    /** @type {Entry} */
    const entry = { line, sites, row, notes: this.#wideRow('notes', '') };
    row.addEventListener('click', () => {
      // A drag over the code is for copying it.
      if (!getSelection()?.isCollapsed) return;
      const { kernel, shape } = state.lastSpot;
      state.open(entry === this.#selected ? { kernel, shape } : { kernel, shape, file, line: line.line });
    });
    this.#entries.set(key, entry);
    this.#annotate(entry);
    return entry;
  }

  /** @param {Entry} entry */
  #annotate(entry) {
    const { line, sites, row, notes } = entry;
    const isSelected = entry === this.#selected;
    const counts = COUNTS.flatMap(({ meaning, show }) => (show(line) ? [`${show(line)} ${meaning}`] : []));
    const time = `About ${formatDuration(Math.round(line.share * this.analysis.duration_ns))} of each launch`;
    const contents = [
      ...sites
        .filter((site) => isSelected || this.noted.has(site))
        .map((site) => siteNote(site, this.analysis)),
      ...(isSelected && counts.length > 0
        ? [element('p', { className: 'remark' }, `${time}: ${counts.join(', ')}.`)]
        : []),
    ];
    fill(notes.children[1], contents);
    notes.hidden = contents.length === 0;
    row.ariaCurrent = isSelected ? 'true' : null;
    notes.classList.toggle('selected', isSelected);
  }
}

/**
 * The costliest lines of the files whose text is not known.
 * @param {Analysis} analysis
 */
function textlessCard({ source }) {
  const listings = source.filter((listing) => !hasText(listing));
  const lines = listings.flatMap(({ file, lines }) => lines.map((line) => ({ ...line, file })));
  const costly = lines.filter(({ share }) => share >= 0.0005).sort((a, b) => b.share - a.share);
  const rows = costly
    .slice(0, MAX_TEXTLESS)
    .map(({ file, line, share, executions }) => [
      element('code', { title: file }, file.slice(file.lastIndexOf('/') + 1) + (line > 0 ? `:${line}` : '')),
      formatShare(share),
      formatAmount(executions),
    ]);
  const table = plainTable(['line', 'time', 'runs'], rows);
  return rows.length > 0 && card('Other lines', 'in files whose text was not found', table);
}

/** @param {{ file?: string, line?: number }} place */
function keyOf({ file, line }) {
  return `${line}:${file}`;
}
