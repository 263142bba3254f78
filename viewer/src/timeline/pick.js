// Finds what lies under a point of the timeline.

import { formatBytes, formatCount, formatDuration } from '#viewer/units.js';
import { waitingScale } from '#viewer/timeline/lanes.js';

/** @import { Field } from '#viewer/data/format.js' */
/** @import { State } from '#viewer/state.js' */

/** How many pixels the pointer may miss a thin slice by. */
const REACH = 4;

/**
 * The slice at a point, or -1, and the reading of the graph there.
 * @param {State} state
 * @param {number} x
 * @param {number} y from the top of the first lane
 * @returns {{ slice: number, reading?: Field }}
 */
export function pick({ layout, viewport, profile }, x, y) {
  const time = viewport.time(x);
  const [band] = layout.bandsBetween(y, y);
  const track = band?.track;
  if (track?.kind === 'memory')
    return { slice: -1, reading: ['memory held', formatBytes(track.bytes.at(time))] };
  if (track?.kind === 'waiting') {
    const [waiting, submitted] = [track.waiting.at(time), track.submitted.at(time)];
    const level = Math.floor((band.top + band.height - y) / waitingScale(track, viewport.shown).brick);
    const wanted = Math.min(level + 1, waiting);
    return {
      slice: profile.commands.waitingAt(track.queue, time, wanted)[wanted - 1] ?? -1,
      reading: [
        'in its queue',
        `${formatCount(waiting - submitted)} queued, ${formatCount(submitted)} submitted`,
      ],
    };
  }
  const [found] = layout.rowsBetween(y, y);
  const slice = found ? profile.slices.nearest(found.row, time, REACH * viewport.nsPerPixel) : -1;
  const savings = track && slice < 0 ? profile.manifest.runs[track.run].savings : [];
  const saving = savings.find(([from, to]) => from <= time && time <= to);
  return {
    slice,
    reading: saving && ['saving a launch for --explain', formatDuration(saving[1] - saving[0])],
  };
}
