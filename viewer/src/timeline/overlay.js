// Paints what is added to the lanes: arrows, the slices in focus with their waiting stages, and spans.

import { formatDuration } from '#viewer/units.js';
import { ROW_HEIGHT } from '#viewer/timeline/layout.js';

/** @import { Frame } from '#viewer/timeline/lanes.js' */

/** With more commands than this on screen, only those in focus have arrows. */
const MAX_ARROWS = 80;
const ARROWHEAD = 5;

/**
 * Paints the arrows of the commands on screen. They go under the slices, so that they strike no name through.
 * @param {Frame} frame
 */
export function paintArrows(frame) {
  const { state, surface } = frame;
  if (!state.showsArrows) return;
  surface.context.globalAlpha = 0.45;
  // A GPU runs far behind its host. Arrows from all the calls that are off screen would smear the lanes.
  const since = state.viewport.shown[0];
  for (const command of fewCommandsOnScreen(frame)) paintArrowsInto(frame, command, 1, since);
  surface.context.globalAlpha = 1;
}

/** @param {Frame} frame */
export function paintOverlay(frame) {
  const { state, surface, scrollTop } = frame;
  if (state.hovered >= 0 && state.hovered !== state.selected) paintFocus(frame, state.hovered, 1);
  if (state.selected >= 0) paintFocus(frame, state.selected, 2);

  // A gap is about what the other lanes did meanwhile, so it is marked across them.
  const isGap = state.selected >= 0 && state.trackOf(state.selected)?.kind === 'gaps';
  for (const span of [isGap ? state.spanOf(state.selected) : state.measured, state.dragged]) {
    if (!span) continue;
    const [left, right] = span.map((time) => state.viewport.x(time));
    for (const { track, top, height } of state.layout.bandsBetween(scrollTop, scrollTop + surface.height)) {
      if (!track) continue;
      const [from, to] = [top - scrollTop, top - scrollTop + height];
      surface.box('accent-wash', left, from, right, to);
      for (const edge of [left, right - 1]) surface.box('accent', edge, from, edge + 1, to);
    }
  }
}

/** @param {Frame} frame */
function fewCommandsOnScreen({ state, surface, scrollTop }) {
  const commands = [];
  for (const { row, track } of state.layout.rowsBetween(scrollTop, scrollTop + surface.height)) {
    if (track.kind !== 'queue') continue;
    const { first, end } = state.profile.slices.within(row, state.viewport.shown);
    if (commands.length + end - first > MAX_ARROWS) return [];
    for (let command = first; command < end; command++) commands.push(command);
  }
  return commands;
}

/**
 * The top of a slice's row on the canvas, unless it is folded away.
 * @param {Frame} frame
 * @param {number} slice
 */
function topOf({ state, scrollTop }, slice) {
  const top = state.layout.rowTops.get(state.profile.slices.rowOf(slice));
  return top === undefined ? undefined : top - scrollTop;
}

/**
 * @param {Frame} frame
 * @param {number} slice
 * @param {number} weight the thickness of its lines
 */
function paintFocus(frame, slice, weight) {
  const { state, surface } = frame;
  const { commands } = state.profile;
  const { command, waiters } = commands.relativesOf(slice);
  if (command >= 0) {
    paintStages(frame, command);
    paintArrowsInto(frame, command, 1.5);
    for (const waiter of waiters.slice(0, MAX_ARROWS)) paintDependency(frame, command, waiter, 1.5);
    paintHoldup(frame, command);
  }
  const top = topOf(frame, slice);
  if (top === undefined) return;
  const [left, right] = state.spanOf(slice).map((time) => state.viewport.x(time));
  surface.outline(
    'text',
    left - weight,
    top + 1 - weight,
    Math.max(right, left + 1) + weight,
    top + ROW_HEIGHT - 1 + weight,
    weight,
  );
}

/**
 * Marks the command that another had to wait for in its queue. The two mostly touch, which leaves no room for an arrow.
 * @param {Frame} frame
 * @param {number} command
 */
function paintHoldup(frame, command) {
  const { state, surface } = frame;
  const blocker = state.profile.commands.blocker[command];
  const top = blocker >= 0 ? topOf(frame, blocker) : undefined;
  if (top === undefined) return;
  const [left, right] = state.spanOf(blocker).map((time) => state.viewport.x(time));
  surface.outline('dependency', left, top, Math.max(right, left + 1), top + ROW_HEIGHT, 1.5);
  paintDependency(frame, blocker, command, 1.5);
}

/**
 * Draws the time that a command was queued, then submitted, as a bar under its queue that leads up to it.
 * @param {Frame} frame
 * @param {number} command
 */
function paintStages({ state, surface, scrollTop }, command) {
  const { commands, slices } = state.profile;
  const row = slices.rowOf(command);
  const band = state.layout.bands.find(({ track }) => track?.kind === 'waiting' && track.queue.includes(row));
  if (!band) return;
  const times = [commands.queued[command], commands.submit[command], slices.start[command]];
  const edges = times.map((time) => surface.clamp(state.viewport.x(time)));
  const [top, bottom] = [band.top - scrollTop + 1, band.top - scrollTop + 17];
  if (edges[2] - edges[0] < 1) return;
  ['queued', 'submitted'].forEach((stage, index) => {
    const [left, right] = [Math.max(edges[index], 0), edges[index + 1]];
    surface.box(stage, left, top, right, bottom);
    const name = `${stage} ${formatDuration(times[index + 1] - times[index])}`;
    surface.text('text', name, left + 4, (top + bottom) / 2, right - left - 8);
  });
  surface.outline('text', edges[0], top, edges[2], bottom);
}

/**
 * Draws arrows to a command from its call, and from the commands that it waited for.
 * @param {Frame} frame
 * @param {number} command
 * @param {number} weight
 * @param {number} since a call that ended before this time gets no arrow
 */
function paintArrowsInto(frame, command, weight, since = 0) {
  const { commands, slices } = frame.state.profile;
  const call = commands.call[command];
  if (call >= 0 && slices.end[call] >= since)
    paintArrow(frame, call, Math.min(commands.queued[command], slices.end[call]), command, 'arrow', weight);
  for (const awaited of commands.awaitedBy(command).subarray(0, MAX_ARROWS)) {
    paintDependency(frame, awaited, command, weight);
  }
}

/**
 * @param {Frame} frame
 * @param {number} awaited
 * @param {number} waiter
 * @param {number} weight
 */
function paintDependency(frame, awaited, waiter, weight) {
  paintArrow(frame, awaited, frame.state.profile.slices.end[awaited], waiter, 'dependency', weight);
}

/**
 * Draws an arrow from a moment of one slice to the start of another.
 * @param {Frame} frame
 * @param {number} source
 * @param {number} time
 * @param {number} target
 * @param {string} colour
 * @param {number} weight
 */
function paintArrow(frame, source, time, target, colour, weight) {
  const { state, surface } = frame;
  const [sourceTop, targetTop] = [topOf(frame, source), topOf(frame, target)];
  if (sourceTop === undefined || targetTop === undefined) return;
  const [fromX, toX] = [time, state.profile.slices.start[target]].map((moment) =>
    Math.min(Math.max(state.viewport.x(moment), -surface.width), 2 * surface.width),
  );
  // An arrow leaves and arrives by the edges that face each other; within a row it arches above it.
  const down = targetTop >= sourceTop ? 1 : -1;
  const isLevel = targetTop === sourceTop;
  if (isLevel && toX - fromX < 2 * ARROWHEAD) return;
  const edge = (ROW_HEIGHT / 2 - 1) * down;
  const fromY = sourceTop + ROW_HEIGHT / 2 + (isLevel ? -edge : edge);
  const toY = targetTop + ROW_HEIGHT / 2 - edge;
  const bend = isLevel ? toY - ROW_HEIGHT : (fromY + toY) / 2;

  const { context } = surface;
  context.strokeStyle = context.fillStyle = state.theme.colour(colour);
  context.lineWidth = weight;
  context.beginPath();
  context.moveTo(fromX, fromY);
  context.bezierCurveTo(fromX, bend, toX, bend, toX, toY - ARROWHEAD * down);
  context.stroke();
  context.beginPath();
  context.moveTo(toX, toY);
  context.lineTo(toX - ARROWHEAD * 0.6, toY - ARROWHEAD * down);
  context.lineTo(toX + ARROWHEAD * 0.6, toY - ARROWHEAD * down);
  context.fill();
}
