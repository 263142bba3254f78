// Paints the lanes: their background, their slices and graphs, and the names on those.

import { memberIn } from '#viewer/data/sorted.js';
import { formatBytes, formatCount, formatDuration } from '#viewer/units.js';
import { GRAPH_HEIGHTS, ROW_HEIGHT } from '#viewer/timeline/layout.js';
import { rasterColumns, rasterRow } from '#viewer/timeline/raster.js';

/** @import { Span } from '#viewer/data/format.js' */
/** @import { MemoryTrack, WaitingTrack } from '#viewer/data/load.js' */
/** @import { Row } from '#viewer/data/slices.js' */
/** @import { State } from '#viewer/state.js' */
/** @import { Sheet, Surface } from '#viewer/timeline/surface.js' */

/** @typedef {{ state: State, surface: Surface, sheet: Sheet, scrollTop: number }} Frame */

export const TICK_SPACING = 120;
export const SLICE_HEIGHT = ROW_HEIGHT - 2;
const GRAPH_MARGIN = 4;
/** The columns of a waiting graph are this many cells wide, since each column costs two binary searches. */
const WAITING_CELLS = 2;
const MIN_NAMED_WIDTH = 34;

/** @param {Frame} frame */
export function paintLanes(frame) {
  const { state, surface, sheet, scrollTop } = frame;
  const bands = state.layout.bandsBetween(scrollTop, scrollTop + surface.height);

  sheet.begin();
  const brush = {
    from: state.viewport.shown[0],
    nsPerPixel: (state.viewport.nsPerPixel * surface.width) / sheet.width,
    cell: Math.max(Math.round(surface.scale), 1),
    colours: state.theme.labelPixels,
    matches: state.marked,
  };
  const rows = state.layout.rowsBetween(scrollTop, scrollTop + surface.height).map(({ row, track, top }) => {
    const line = sheet.strip(1, top - scrollTop + 1, SLICE_HEIGHT);
    const alone = rasterRow(line, state.profile.slices, row, brush);
    return { row, alone, isMarks: track.kind === 'marks', middle: top - scrollTop + ROW_HEIGHT / 2 };
  });
  for (const band of bands) {
    const { track } = band;
    if (!track || 'rows' in track) continue;
    const lines = band.height - GRAPH_MARGIN - 1;
    const pixels = sheet.strip(lines, band.top - scrollTop + GRAPH_MARGIN, lines);
    if (track.kind === 'memory') rasterMemory(frame, track, pixels, brush);
    else rasterWaiting(frame, track, pixels, { ...brush, cell: brush.cell * WAITING_CELLS });
  }
  sheet.finish();

  for (const { track, top } of bands) {
    const peak = track?.kind === 'waiting' ? waitingScale(track, state.viewport.shown).peak : 0;
    if (peak > 1) surface.text('faint', `up to ${formatCount(peak)}`, 5, top - scrollTop + GRAPH_MARGIN + 5);
  }
  for (const { row, alone, isMarks, middle } of rows) {
    for (const slice of alone) {
      if (isMarks) nameMark(frame, slice, row, middle);
      else nameSlice(frame, slice, middle);
    }
  }
}

/** @param {Frame} frame */
export function paintGround({ state, surface, scrollTop }) {
  const bands = state.layout.bandsBetween(scrollTop, scrollTop + surface.height);
  const { viewport } = state;
  surface.box('ground', 0, 0, surface.width, surface.height);
  for (const time of viewport.ticks(TICK_SPACING).times) {
    surface.box('grid', viewport.x(time), 0, viewport.x(time) + 1, surface.height);
  }
  for (const [from, to] of state.pauses) {
    const [left, right] = [surface.clamp(viewport.x(from)), surface.clamp(viewport.x(to))];
    surface.box('pause', left, 0, right, surface.height);
  }
  for (const band of bands) {
    const [top, bottom] = [band.top - scrollTop, band.top + band.height - scrollTop];
    if (!band.track) surface.box('raised', 0, top, surface.width, bottom);
    for (const [from, to] of band.track ? state.profile.manifest.runs[band.track.run].savings : []) {
      surface.box('pause', viewport.x(from), top, viewport.x(to), bottom);
    }
    surface.box(band.track ? 'grid' : 'rule', 0, bottom - 1, surface.width, bottom);
  }
}

/**
 * The most commands that wait at once in the span on screen, and the height of each. A few commands are
 * drawn as separate bricks, and many as an area.
 * @param {WaitingTrack} track
 * @param {Span} shown
 */
export function waitingScale(track, [from, to]) {
  const [peak] = track.waiting.maxima(from, to - from, 1);
  const height = (GRAPH_HEIGHTS.waiting - GRAPH_MARGIN - 1) / peak;
  return { peak, brick: height >= 3 ? Math.min(Math.floor(height), 8) : height };
}

/**
 * @param {Frame} frame
 * @param {WaitingTrack} track
 * @param {Uint32Array} pixels
 * @param {{ from: number, nsPerPixel: number, cell: number }} brush
 */
function rasterWaiting({ state: { theme, viewport }, sheet }, track, pixels, { from, nsPerPixel, cell }) {
  const { brick } = waitingScale(track, viewport.shown);
  for (const [steps, colour] of /** @type {const} */ ([
    [track.waiting, 'queued'],
    [track.submitted, 'submitted'],
  ])) {
    const counts = steps.columns(from, nsPerPixel * cell, Math.ceil(sheet.width / cell));
    const pixel = theme.pixel(colour);
    const heights = counts.map((count) => Math.ceil(count * brick));
    rasterColumns(pixels, sheet.width, heights, cell, (level) =>
      brick >= 3 && level % brick === 0 ? 0 : pixel,
    );
  }
}

/**
 * @param {Frame} frame
 * @param {MemoryTrack} track
 * @param {Uint32Array} pixels
 * @param {{ from: number, nsPerPixel: number, cell: number }} brush
 */
function rasterMemory({ state: { theme }, sheet }, track, pixels, { from, nsPerPixel, cell }) {
  const lines = pixels.length / sheet.width;
  const bytes = track.bytes.columns(from, nsPerPixel * cell, Math.ceil(sheet.width / cell));
  const heights = bytes.map((amount) => Math.ceil((amount / track.bytes.peak) * lines));
  const [edge, area] = [theme.pixel('memory'), theme.pixel('memory', 0.25)];
  rasterColumns(pixels, sheet.width, heights, cell, (level, height) => (level === height - 1 ? edge : area));
}

/**
 * @param {Frame} frame
 * @param {number} slice
 * @param {number} middle
 */
function nameSlice({ state, surface }, slice, middle) {
  const { slices, commands } = state.profile;
  const left = Math.max(state.viewport.x(slices.start[slice]), 0);
  const right = Math.min(state.viewport.x(slices.end[slice]), surface.width);
  if (right - left < MIN_NAMED_WIDTH) return;

  const { name, category } = slices.labelOf(slice);
  const { marked } = state;
  const isDimmed = marked && memberIn(marked, slice, slice + 1) < 0;
  const room = right - left - 8;
  // If the name must be cut, its start goes first, since many functions share it.
  const brief =
    category !== 'range' && surface.measure(name) > room ? name.replace(/^cl(Enqueue)?(?=[A-Z])/, '') : name;
  const count = slices.merged[slice] ? `${formatCount(slices.merged[slice])} × ` : '';
  const taken = surface.text(isDimmed ? 'faint' : 'on-slice', count + brief, left + 4, middle, room);

  if (isDimmed || room - taken < 50) return;
  const size = commands.bytes[slice] > 0 ? `${formatBytes(commands.bytes[slice])}, ` : '';
  const remark = size + formatDuration(slices.end[slice] - slices.start[slice]);
  if (surface.measure(remark) + 8 < room - taken)
    surface.text('on-slice-faint', remark, left + taken + 12, middle);
}

/**
 * @param {Frame} frame
 * @param {number} slice
 * @param {Row} row
 * @param {number} middle
 */
function nameMark({ state, surface }, slice, row, middle) {
  const { slices } = state.profile;
  const x = state.viewport.x(slices.start[slice]);
  const limit = slice + 1 < row.end ? state.viewport.x(slices.start[slice + 1]) : surface.width;
  if (limit - x < 8) return;
  const { context } = surface;
  context.fillStyle = state.theme.colour('mark');
  context.beginPath();
  context.moveTo(x, middle - 9);
  context.lineTo(x + 8, middle - 5);
  context.lineTo(x, middle - 1);
  context.fill();
  if (limit - x > MIN_NAMED_WIDTH)
    surface.text('text', slices.labelOf(slice).name, x + 11, middle, limit - x - 14);
}
