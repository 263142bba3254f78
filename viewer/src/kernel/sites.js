// Single accesses and branches: a note that stands under the line of each, and a table that ranks them.

import { card, element, link, plainTable } from '#viewer/dom.js';
import { formatAmount, formatCount, formatDuration, formatPlural, formatShare } from '#viewer/units.js';

/** @import { Analysis, Site } from '#viewer/data/kernels.js' */
/** @import { State } from '#viewer/state.js' */

/** A fault that costs less than this share of the kernel's time is not worth the reader's attention. */
const MIN_FAULT_SHARE = 0.02;
const FIRST_ROWS = 10;
/** The cells of a strip stand for at most this many sectors, turns or lanes. */
const CELLS = 32;

/**
 * @param {Site} site
 * @param {Analysis} analysis
 */
export function isFaulty(site, analysis) {
  // A slow first launch would swell the total.
  const typicalNs = Math.min(analysis.total_ns, analysis.duration_ns * analysis.launches);
  return site.at_stake_ns > MIN_FAULT_SHARE * typicalNs;
}

/** @param {Site} site */
const kindOf = ({ kind, space }) => (space ? `${space} ${kind}` : kind);

/**
 * A picture of what one request costs: a cell for each sector, turn or lane, of which some are wasted.
 * @param {Site} site
 */
function strip({ kind, sectors_per_request, ideal_sectors_per_request, conflict_degree, idle_lanes }) {
  /**
   * @param {number} all
   * @param {number} needed
   * @param {string} title
   */
  const cells = (all, needed, title) => {
    const scale = Math.min(CELLS / all, 1);
    const cell = (/** @type {unknown} */ _, /** @type {number} */ index) =>
      element('i', { className: index < Math.max(Math.round(needed * scale), 1) ? '' : 'wasted' });
    return element(
      'span',
      { className: 'cells', title },
      ...Array.from({ length: Math.round(all * scale) }, cell),
    );
  };
  if (sectors_per_request && ideal_sectors_per_request) {
    return cells(
      sectors_per_request,
      ideal_sectors_per_request,
      'The sectors of one request. Red ones are wasted',
    );
  }
  if (conflict_degree) return cells(conflict_degree, 1, 'The turns of one request. Red ones are conflicts');
  if (kind === 'branch' && idle_lanes !== null) {
    return cells(CELLS, CELLS * (1 - idle_lanes), 'The lanes of a sub-group. Red ones are idle');
  }
}

/**
 * @param {Site} site
 * @param {Analysis} analysis
 */
export function siteNote(site, analysis) {
  return element(
    'div',
    { className: isFaulty(site, analysis) ? 'site faulty' : 'site' },
    element('span', {}, element('small', {}, `${kindOf(site)} `), element('code', {}, site.text)),
    site.at_stake_ns > 0 &&
      element('b', { title: site.rule ?? '' }, `${formatDuration(site.at_stake_ns)} at stake`),
    element('p', {}, strip(site), site.summary),
  );
}

/** @type {{ title: string, show: (site: Site) => string | false }[]} */
const COLUMNS = [
  { title: 'runs', show: ({ executions }) => formatAmount(executions) },
  { title: 'stride', show: ({ stride_bytes }) => stride_bytes !== null && `${formatCount(stride_bytes)} B` },
  {
    title: 'sectors / least',
    show: ({ sectors_per_request: sectors, ideal_sectors_per_request: least }) =>
      sectors !== null && least !== null && `${formatAmount(sectors)} / ${formatAmount(least)}`,
  },
  {
    title: 'conflict',
    show: ({ conflict_degree: ways }) =>
      ways !== null && (ways < 1.05 ? 'none' : `${formatAmount(ways)}-way`),
  },
  {
    title: 'idle lanes',
    show: ({ idle_lanes }) => idle_lanes !== null && idle_lanes >= 0.005 && formatShare(idle_lanes),
  },
  { title: 'at stake', show: ({ at_stake_ns }) => at_stake_ns > 0 && formatDuration(at_stake_ns) },
];

/**
 * @param {State} state
 * @param {Analysis} analysis
 */
export function sitesCard(state, analysis) {
  const { sites } = analysis;
  if (sites.length === 0) return;
  const columns = COLUMNS.filter(({ show }) => sites.some(show));
  const table = plainTable(
    ['access or branch', 'line', ...columns.map(({ title }) => title)],
    sites.map((site) => {
      const name = link(() => {}, element('code', { title: site.text }, site.text || '…'));
      return [
        element('span', {}, name, element('small', {}, ` ${kindOf(site)}`)),
        `${site.line}`,
        ...columns.map(({ show }) => show(site)),
      ];
    }),
  );
  const rows = [...table.tBodies[0].rows];
  rows.forEach((row, index) => {
    const { file, line } = sites[index];
    row.className = isFaulty(sites[index], analysis) ? 'leads faulty' : 'leads';
    row.hidden = index >= FIRST_ROWS;
    // The button in the row is there for the keyboard; its clicks reach the row.
    row.addEventListener('click', () => state.open({ ...state.lastSpot, file, line }));
  });
  const more = link(
    () => {
      for (const row of rows) row.hidden = false;
      more.hidden = true;
    },
    `Show ${formatPlural(sites.length - FIRST_ROWS, 'other')}`,
  );
  const content = element('div', { className: 'sites' }, table, sites.length > FIRST_ROWS && more);
  return card('Accesses and branches', 'the most time at stake first', content);
}
