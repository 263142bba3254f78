// What there is to say about a slice, for the tooltip and the details alike.

import { dividedBar, element, link, swatch } from '#viewer/dom.js';
import { formatBytes, formatCount, formatDuration, formatRate } from '#viewer/units.js';

/** @import { Category, Field } from '#viewer/data/format.js' */
/** @import { Analysis, Spot } from '#viewer/data/kernels.js' */
/** @import { State } from '#viewer/state.js' */

/** @type {Record<Category, string>} */
const CATEGORY_NAMES = {
  kernel: 'kernel',
  write: 'transfer to the device',
  read: 'transfer to the host',
  copy: 'memory command',
  map: 'memory command',
  sync: 'command',
  enqueue: 'call',
  wait: 'call',
  build: 'call',
  call: 'call',
  range: 'range',
  mark: 'mark',
  gap: 'no device had a command',
};

/**
 * A label's colour and name.
 * @param {State} state
 * @param {number} label
 */
export function labelTag({ profile, theme }, label) {
  return element(
    'span',
    { className: 'tag' },
    swatch(theme.labelColours[label]),
    profile.slices.labels[label].name,
  );
}

/** @param {Analysis} analysis */
export function boundTag({ bound }) {
  return element('span', { className: `bound ${bound}` }, `${bound}-bound`);
}

/**
 * A link to the view of a kernel, which says what bounds it if that is known.
 * @param {State} state
 * @param {Spot} spot
 * @param {Analysis | undefined} analysis
 */
export function kernelLink(state, spot, analysis) {
  const button = link(
    () => state.open(spot),
    analysis && boundTag(analysis),
    analysis ? ' Explain' : 'Details',
  );
  // In a table, the rest of the row leads to the timeline.
  button.addEventListener('click', (event) => event.stopPropagation());
  return button;
}

/**
 * @param {State} state
 * @param {number} slice
 */
export function sliceHeading(state, slice) {
  const { slices } = state.profile;
  const { category, problem } = slices.labelOf(slice);
  return element(
    'h2',
    {},
    labelTag(state, slices.label[slice]),
    element('small', {}, CATEGORY_NAMES[category]),
    problem && element('strong', { className: 'problem' }, problem),
  );
}

/**
 * How long a command was queued, submitted and running, as a bar with a key. Other slices have none.
 * @param {State} state
 * @param {number} slice
 */
export function stageBar({ profile: { slices, commands }, theme }, slice) {
  if (slice >= commands.count || slices.merged[slice] || slices.end[slice] === commands.queued[slice]) return;
  const stages = [
    { name: 'queued', colour: 'queued', amount: commands.submit[slice] - commands.queued[slice] },
    { name: 'submitted', colour: 'submitted', amount: slices.start[slice] - commands.submit[slice] },
    { name: 'running', colour: theme.labelColours[slices.label[slice]], amount: slices.busy(slice) },
  ].map((stage) => ({ ...stage, title: `${stage.name} ${formatDuration(stage.amount)}` }));
  const key = stages.map(({ colour, title }) => element('span', {}, swatch(colour), title));
  return element(
    'div',
    { className: 'stages' },
    dividedBar(stages),
    element('div', { className: 'key' }, ...key),
  );
}

/**
 * The few numbers that matter most.
 * @param {State} state
 * @param {number} slice
 */
export function mainFields(state, slice) {
  const { slices, commands, manifest } = state.profile;
  const [busy, merged, bytes] = [slices.busy(slice), slices.merged[slice], commands.bytes[slice] ?? 0];
  const { category } = slices.labelOf(slice);
  /** @type {Field[]} */
  const fields = [];
  if (merged) fields.push(['summary of', formatCount(merged)]);
  if (busy > 0 || (slice >= commands.count && category !== 'mark')) {
    fields.push([merged ? 'total time' : 'duration', formatDuration(busy)]);
  }
  const savings = slice >= commands.count ? manifest.runs[state.trackOf(slice)?.run ?? 0].savings : [];
  const savingNs = slices.covered(state.spanOf(slice), [], savings);
  if (savingNs > 0) fields.push(['saving launches', `${formatDuration(savingNs)} of that, for --explain`]);
  if (bytes > 0)
    fields.push(['size', formatBytes(bytes) + (bytes < 1024 ? '' : ` (${formatCount(bytes)} bytes)`)]);
  if (bytes > 0 && busy > 0 && category !== 'map') {
    fields.push(['bandwidth', formatRate((bytes / busy) * 1e9)]);
  }
  return fields;
}

/** @param {(Field | [string, Node])[]} fields */
export function fieldList(fields) {
  const entries = fields.flatMap(([name, value]) =>
    value === ''
      ? [element('dt', { className: 'heading' }, name)]
      : [element('dt', {}, name), element('dd', {}, value)],
  );
  return element('dl', { className: 'fields' }, ...entries);
}
