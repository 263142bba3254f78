// What happened in a span of time: how long the devices were idle, and totals of commands, calls and ranges.

import { element, link, plainTable } from '#viewer/dom.js';
import { ALL_RUNS } from '#viewer/state.js';
import { formatCount, formatDuration, formatMoment, formatPercent, formatPlural } from '#viewer/units.js';
import { fieldList, labelTag } from '#viewer/panel/describe.js';

/** @import { Field, Span } from '#viewer/data/format.js' */
/** @import { Track } from '#viewer/data/load.js' */
/** @import { Row } from '#viewer/data/slices.js' */
/** @import { State } from '#viewer/state.js' */

const MAX_TOTALS = 50;

/** Each kind of lane is counted apart, since a range holds calls and a call may wait for a command. */
const SECTIONS = [
  { kind: 'queue', title: 'Commands', owner: 'device' },
  { kind: 'calls', title: 'Calls', owner: 'host' },
  { kind: 'ranges', title: 'Ranges', owner: 'host' },
  { kind: 'marks', title: 'Marks', owner: 'host' },
];

/**
 * A command that makes a page of just this span.
 * @param {State} state
 * @param {Span} span
 * @returns {[string, Node]}
 */
export function windowCommand({ profile }, [from, to]) {
  const window = `--from ${Math.floor(from) / 1e9} --to ${Math.ceil(to) / 1e9}`;
  return ['page of this span', element('code', {}, `${profile.manifest.viewCommand} ${window}`)];
}

/**
 * The details of a measured span. Only the lanes that are unfolded count.
 * @param {State} state
 * @param {Span} span
 */
export function spanDetails(state, span) {
  const [from, to] = span;
  const { runs } = state.profile.manifest;
  const edges = span.map((time) => formatMoment(time, (to - from) / 1000, to));
  const tracks = state.tracks.filter(({ group }) => !state.folded.has(group));
  const folded = new Set(state.tracks.map(({ group }) => group).filter((group) => state.folded.has(group)));
  const scope = [
    state.run !== ALL_RUNS && `only ${runs[state.run].label}`,
    folded.size > 0 && `without ${formatPlural(folded.size, 'folded group')}`,
  ].filter(Boolean);
  const idle = idleTimes(state, span, tracks);
  return [
    element(
      'h2',
      {},
      element('span', {}, formatDuration(to - from)),
      element('small', {}, [edges.join(' to '), ...scope].join(', ')),
      link(() => state.focus(), 'zoom'),
    ),
    fieldList(idle.fields),
    ...spanTotals(state, span, tracks),
    idle.devices,
    fieldList([windowCommand(state, span)]),
  ];
}

/**
 * The rows of one kind of lane, by their group.
 * @param {Track[]} tracks
 * @param {string} kind
 */
function rowsByGroup(tracks, kind) {
  /** @type {Map<number, Row[]>} */
  const rows = new Map();
  for (const track of tracks) {
    if (track.kind !== kind || !('rows' in track)) continue;
    if (!rows.has(track.group)) rows.set(track.group, []);
    rows.get(track.group)?.push(...track.rows);
  }
  return rows;
}

/**
 * For how long each group's lanes of one kind were empty. Pauses and the saving of launches do not count.
 * @param {State} state
 * @param {Span} span
 * @param {Track[]} tracks
 * @param {string} kind
 */
function emptyTimes({ profile: { manifest, slices } }, span, tracks, kind) {
  return [...rowsByGroup(tracks, kind)].map(([group, rows]) => {
    const { title, run } = manifest.groups[group];
    const { pauses, savings } = manifest.runs[run];
    return { title, ns: span[1] - span[0] - slices.covered(span, rows, [...pauses, ...savings]) };
  });
}

/**
 * For how long the devices ran no command and the hosts were in no call, and a table of the devices if there are
 * several.
 * @param {State} state
 * @param {Span} span
 * @param {Track[]} tracks
 */
function idleTimes(state, span, tracks) {
  const show = (/** @type {number} */ ns) => [
    formatDuration(ns),
    formatPercent(ns / (span[1] - span[0] || 1)),
  ];
  const [devices, hosts] = ['queue', 'calls'].map((kind) => emptyTimes(state, span, tracks, kind));
  const [paused, saving] = [state.pauses, state.savings].map((spans) =>
    [{ ns: state.profile.slices.covered(span, [], spans) }].filter(({ ns }) => ns > 0),
  );
  /** @type {Field[]} */
  const fields = [];
  for (const [name, times] of Object.entries({
    'device idle': devices,
    'in no call': hosts,
    paused,
    'saving launches': saving,
  })) {
    const mean = show(times.reduce((sum, { ns }) => sum + ns, 0) / times.length);
    if (times.length > 1) mean.push(`the mean of ${formatCount(times.length)}`);
    if (times.length > 0) fields.push([name, mean.join(', ')]);
  }
  const rows = devices.map(({ title, ns }) => [element('span', { title }, title), ...show(ns)]);
  return { fields, devices: rows.length > 1 && plainTable(['Idle devices', 'time', 'of span'], rows) };
}

/**
 * A table for each kind of lane among `tracks` that has something in a span.
 * @param {State} state
 * @param {Span} span
 * @param {Track[]} tracks
 */
export function spanTotals(state, span, tracks) {
  return SECTIONS.flatMap(({ kind, title, owner }) => {
    const groups = rowsByGroup(tracks, kind);
    const totals = state.profile.slices.totals(span, [...groups.values()].flat());
    if (totals.length === 0) return [];
    const whole = (span[1] - span[0]) * groups.size || 1;
    const rows = totals.slice(0, MAX_TOTALS).map(({ label, count, ns }) => {
      const times = kind === 'marks' ? ['', ''] : [formatDuration(ns), formatPercent(ns / whole)];
      return [labelTag(state, label), formatCount(count), ...times];
    });
    const [name, share] =
      groups.size > 1 ? [`${title} of ${formatPlural(groups.size, owner)}`, 'mean'] : [title, 'of span'];
    const table = plainTable([name, 'count', ...(kind === 'marks' ? ['', ''] : ['time', share])], rows);
    const more = totals.length - rows.length;
    if (more > 0) table.createCaption().append(`and ${formatPlural(more, 'shorter one')}`);
    return [table];
  });
}
