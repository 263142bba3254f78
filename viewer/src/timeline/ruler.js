// Paints the time axis, with the pauses and the length of the span that is being measured or dragged over.

import { formatDuration, formatMoment } from '#viewer/units.js';
import { TICK_SPACING } from '#viewer/timeline/lanes.js';

/** @import { Span } from '#viewer/data/format.js' */
/** @import { State } from '#viewer/state.js' */
/** @import { Surface } from '#viewer/timeline/surface.js' */

/**
 * @param {State} state
 * @param {Surface} surface
 */
export function paintRuler(state, surface) {
  const { viewport } = state;
  const middle = surface.height / 2;
  surface.box('ground', 0, 0, surface.width, surface.height);
  const { step, times } = viewport.ticks(TICK_SPACING);
  for (const time of times) {
    const x = viewport.x(time);
    surface.box('rule', x, middle - 5, x + 1, surface.height);
    surface.text('faint', time === 0 ? '0' : formatMoment(time, step, viewport.shown[1]), x + 5, middle);
  }
  for (const pause of state.pauses) paintInterruption(state, surface, pause, 'paused');
  for (const saving of state.savings) paintInterruption(state, surface, saving, 'saving a launch');

  const span = state.dragged ?? state.measured;
  if (span) {
    const [left, right] = span.map((time) => surface.clamp(viewport.x(time)));
    surface.box('accent', left, middle, right, middle + 1);
    surface.outline('accent', left, -1, right, surface.height + 1);
    surface.tag(formatDuration(span[1] - span[0]), (left + right) / 2, middle);
  } else if (state.pointer !== undefined) {
    const x = state.pointer * surface.width;
    surface.tag(formatMoment(viewport.time(x), viewport.nsPerPixel, viewport.shown[1]), x, middle);
  }
}

/**
 * Shades a time that the wall time leaves out.
 * @param {State} state
 * @param {Surface} surface
 * @param {Span} span
 * @param {string} name
 */
function paintInterruption({ viewport }, surface, span, name) {
  const [left, right] = span.map((time) => surface.clamp(viewport.x(time)));
  const sentence = `${name} for ${formatDuration(span[1] - span[0])}`;
  surface.box('pause', left, 0, right, surface.height);
  const spare = right - left - surface.measure(sentence);
  const text = spare > 8 ? sentence : name;
  surface.text('faint', text, left + Math.max(spare / 2, 4), surface.height / 2, right - left - 8);
}
