// The wheel, which zooms, pans, or scrolls to lanes that are out of sight.

import { part } from '#viewer/dom.js';

/** @import { State } from '#viewer/state.js' */

const LINE_PIXELS = 32;
/** Turns that follow each other within this time do the same thing, so that a scroll never runs on into a zoom. */
const SAME_TURN_MS = 400;

/**
 * Whether the wheel alone scrolls the lanes. It does if some are out of sight, and either there are several ranks
 * to get through or there is nothing to zoom out to.
 * @param {State} state
 * @param {number} down above 0 for a turn towards later lanes
 */
export function wheelScrolls({ layout, viewport: { goal, whole }, tracks, scrollTop, scrollBottom }, down) {
  if (layout.height <= scrollBottom - scrollTop + 1) return false;
  const showsWholeRun = goal[1] - goal[0] >= whole[1] - whole[0] - 1;
  return tracks[0].run !== tracks[tracks.length - 1].run || (showsWholeRun && (down > 0 || scrollTop >= 1));
}

/** @param {State} state */
export function bindWheel(state) {
  const [canvas, lanes] = [part('canvas'), part('lanes')];
  let latest = { time: -Infinity, scrolls: false };
  /** @param {WheelEvent} event */
  const turn = (event) => {
    const x = event.clientX - canvas.getBoundingClientRect().left;
    // Over the lanes' names the browser scrolls by itself.
    if (x < 0) return;
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
    const [right, down] = [event.deltaX * unit, event.deltaY * unit];
    if (event.shiftKey || Math.abs(right) > Math.abs(down)) {
      return state.move((viewport) => viewport.pan((event.shiftKey ? right + down : right) / viewport.width));
    }
    // A pinch on a touchpad comes as the wheel with Ctrl.
    let scrolls = event.altKey;
    if (!event.altKey && !event.ctrlKey && !event.metaKey && event.target !== part('ruler')) {
      scrolls = event.timeStamp - latest.time < SAME_TURN_MS ? latest.scrolls : wheelScrolls(state, down);
      latest = { time: event.timeStamp, scrolls };
    }
    if (scrolls) return lanes.scrollBy(0, down);
    state.move((viewport) => viewport.zoom(2 ** (-down / 200), Math.min(x / viewport.width, 1)));
  };
  for (const target of [lanes, part('ruler'), part('more')]) {
    target.addEventListener('wheel', turn, { passive: false });
  }
}
