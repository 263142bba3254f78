// The pane that says everything about the selected slice or the measured span, or else about the run.

import { kernelOfSlice } from '#viewer/data/kernels.js';
import { element, fill, link, part } from '#viewer/dom.js';
import { formatCount, formatMoment, formatPlural } from '#viewer/units.js';
import {
  fieldList,
  kernelLink,
  labelTag,
  mainFields,
  sliceHeading,
  stageBar,
} from '#viewer/panel/describe.js';
import { spanDetails, spanTotals, windowCommand } from '#viewer/panel/span.js';

/** @import { Field } from '#viewer/data/format.js' */
/** @import { State } from '#viewer/state.js' */

const MAX_LINKS = 40;

/** @param {State} state */
export function bindDetails(state) {
  const pane = part('details');
  const update = async () => {
    const { selected, measured } = state;
    pane.ariaBusy = 'true';
    const texts = selected >= 0 ? await state.profile.texts.fields(selected) : [];
    if (selected !== state.selected || measured !== state.measured) return;
    fill(
      pane,
      selected >= 0
        ? sliceDetails(state, selected, texts)
        : measured
          ? spanDetails(state, measured)
          : runDetails(state),
    );
    pane.scrollTop = 0;
    pane.ariaBusy = null;
  };
  state.on('selection', update);
  state.on('layout', () => state.measured && update());
  return update();
}

/** @param {State} state */
function runDetails({ profile: { manifest } }) {
  return [
    element('h2', {}, 'This run', element('small', {}, 'click a slice for its details')),
    fieldList([['started', new Date(manifest.startUnixMs).toLocaleString()], ...manifest.facts]),
  ];
}

/**
 * @param {State} state
 * @param {number} slice
 * @param {Field[]} texts
 */
function sliceDetails(state, slice, texts) {
  const { slices } = state.profile;
  const track = state.trackOf(slice);
  const group = state.profile.manifest.groups[track?.group ?? 0];
  const { symbol } = slices.labelOf(slice);
  const ownTracks = state.profile.tracks.filter(({ run }) => run === track?.run);
  return [
    sliceHeading(state, slice),
    stageBar(state, slice),
    fieldList([
      ...mainFields(state, slice),
      ...kernelFields(state, slice),
      ...relations(state, slice),
      ...(slices.merged[slice] ? [windowCommand(state, state.spanOf(slice))] : []),
      ...texts,
      ['When and where', ''],
      ...moments(state, slice),
      ['lane', `${track?.title}, ${group.title}`],
      ...(symbol ? [/** @type {Field} */ (['symbol', symbol])] : []),
    ]),
    ...(track?.kind === 'gaps' ? spanTotals(state, state.spanOf(slice), ownTracks).reverse() : []),
  ];
}

/**
 * @param {State} state
 * @param {number} slice
 * @returns {Field[]}
 */
function moments({ profile: { slices, commands } }, slice) {
  const [start, end] = [slices.start[slice], slices.end[slice]];
  const isCommand = slice < commands.count && !slices.merged[slice];
  const waiting = isCommand ? { queued: commands.queued[slice], submit: commands.submit[slice] } : {};
  const isInstant = end === (waiting.queued ?? start);
  const times = isInstant ? { [isCommand ? 'enqueued' : 'time']: start } : { ...waiting, start, end };
  return Object.entries(times).map(([name, time]) => [name, formatMoment(time, 1, end)]);
}

/**
 * @param {State} state
 * @param {number} slice
 * @returns {[string, Node][]}
 */
function kernelFields(state, slice) {
  const found = kernelOfSlice(state.profile, slice);
  return found ? [['its kernel', kernelLink(state, found.spot, found.analysis)]] : [];
}

/**
 * Links to the slices at the other ends of this one's arrows.
 * @param {State} state
 * @param {number} slice
 * @returns {[string, Node][]}
 */
function relations(state, slice) {
  const { slices, commands } = state.profile;
  const { command, waiters } = commands.relativesOf(slice);
  /** @type {Record<string, number[]>} */
  const related =
    command === slice
      ? {
          'enqueued by': [commands.call[slice]],
          'waits for': [...commands.awaitedBy(slice)],
          'awaited by': waiters,
          'held up by': [commands.blocker[slice]],
          'holds up': [commands.blocker.indexOf(slice)],
        }
      : { enqueues: [command] };
  /** @type {[string, Node][]} */
  const fields = Object.entries(related).flatMap(([name, all]) => {
    const others = all.filter((other) => other >= 0);
    const links = others
      .slice(0, MAX_LINKS)
      .map((other) => link(() => state.goTo(other), labelTag(state, slices.label[other])));
    const more = others.length > MAX_LINKS && `and ${formatCount(others.length - MAX_LINKS)} more`;
    return others.length === 0 ? [] : [[name, element('span', { className: 'links' }, ...links, more)]];
  });
  const { count, first } = command === slice ? commands.aheadOf(slice) : { count: 0, first: -1 };
  if (count < 2) return fields;
  const oldest = link(() => state.goTo(first), labelTag(state, slices.label[first]));
  return [
    ...fields,
    ['queued behind', element('span', {}, `${formatPlural(count, 'command')}, from `, oldest)],
  ];
}
