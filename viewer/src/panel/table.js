// A table of the report, which sorts by any column and whose rows lead to the timeline.

import { element, fill, link, part } from '#viewer/dom.js';
import { formatBytes, formatCount, formatDuration, formatPlural, formatRate } from '#viewer/units.js';
import { kernelLink, labelTag } from '#viewer/panel/describe.js';

/** @import { Table, TableRow, Unit } from '#viewer/data/format.js' */
/** @import { State } from '#viewer/state.js' */

/** @type {Record<Unit, (value: number) => string>} */
const FORMATTERS = {
  text: String,
  count: formatCount,
  nanoseconds: formatDuration,
  bytes: formatBytes,
  bytes_per_second: formatRate,
};

/**
 * Rows in the order of one column. Empty cells come last either way.
 * @param {TableRow[]} rows
 * @param {number} column
 * @param {1 | -1} direction
 */
export function sortRows(rows, column, direction) {
  const collator = new Intl.Collator('en', { numeric: true });
  return rows.toSorted((first, second) => {
    const [a, b] = [first.cells[column], second.cells[column]];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return (
      direction * (typeof a === 'number' && typeof b === 'number' ? a - b : collator.compare(`${a}`, `${b}`))
    );
  });
}

/**
 * @param {State} state
 * @param {Table} table
 */
export function tableView(state, table) {
  const barred = table.columns.findIndex(({ unit }) => unit === 'nanoseconds');
  const longest = Math.max(1, ...table.rows.map(({ cells }) => Number(cells[barred] ?? 0)));
  const views = new Map(table.rows.map((row) => [row, rowView(state, table, row, { barred, longest })]));
  if (table.id === 'kernels') {
    const { kernels } = state.profile.manifest;
    [...views.values()].forEach((view, kernel) =>
      view.cells[0].after(
        element(
          'td',
          { className: 'opens' },
          kernelLink(state, { kernel, shape: 0 }, kernels[kernel].analyses[0]),
        ),
      ),
    );
  }
  const body = element('tbody', {}, ...views.values());

  const headings = table.columns.map(({ name, unit }, column) => {
    const sort = () => {
      const wasAscending = heading.ariaSort ? heading.ariaSort === 'ascending' : unit !== 'text';
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = wasAscending ? 'descending' : 'ascending';
      fill(
        body,
        sortRows(table.rows, column, wasAscending ? -1 : 1).map((row) => views.get(row)),
      );
    };
    const heading = element(
      'th',
      { className: unit, scope: 'col' },
      element('button', { onclick: sort }, name),
    );
    return heading;
  });
  const head = element('tr', {}, ...headings);
  if (table.id === 'kernels') headings[0].after(element('th', { ariaLabel: "The kernel's view" }));
  return [
    element('table', {}, element('thead', {}, head), body),
    table.omitted > 0 &&
      element(
        'p',
        { className: 'aside' },
        `\`clscope report\` has ${formatPlural(table.omitted, 'more row')}.`,
      ),
  ];
}

/**
 * @param {State} state
 * @param {Table} table
 * @param {TableRow} row
 * @param {{ barred: number, longest: number }} bars the column that has bars, and its largest value
 */
function rowView(state, table, { cells, target }, { barred, longest }) {
  const views = cells.map((cell, column) => {
    const { unit } = table.columns[column];
    const text = typeof cell === 'number' ? FORMATTERS[unit](cell) : (cell ?? '');
    const view = element('td', { className: unit, title: unit === 'text' ? text : '' }, text);
    if (column === barred) {
      view.classList.add('barred');
      view.style.setProperty('--share', `${(Number(cell) / longest) * 100}%`);
    }
    return view;
  });
  if (!target) return element('tr', {}, ...views);

  const name = `${cells[0]}`;
  const label = target.labels?.find((index) => state.profile.slices.labels[index].name === name);
  // The button is there for the keyboard; its clicks reach the row.
  fill(views[0], [link(() => {}, label === undefined ? name : labelTag(state, label))]);
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    state.jump(target);
    // After a real click the keys should move the timeline; a keyboard user keeps their place in the table.
    if (event.detail > 0) part('lanes').focus({ preventScroll: true });
  };
  return element('tr', { className: 'leads', onclick }, ...views);
}
