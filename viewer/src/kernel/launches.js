// A kernel's launches: how long each took over the run, and their sizes.

import { formatShape, targetOfKernel } from '#viewer/data/kernels.js';
import { card, element, link, plainTable, svg } from '#viewer/dom.js';
import { formatCount, formatDuration, formatPlural } from '#viewer/units.js';

/** @import { Kernel, Spot } from '#viewer/data/kernels.js' */
/** @import { Slices } from '#viewer/data/slices.js' */
/** @import { State } from '#viewer/state.js' */

const [WIDTH, HEIGHT] = [400, 110];
const [LEFT, TOP, RIGHT, BOTTOM] = [52, 8, WIDTH - 8, HEIGHT - 18];
const BINS = 80;

/**
 * The launches that start in each of `count` equal parts of their time: the shortest duration, the longest, and
 * the launch that had the longest. Parts without a launch are left out.
 * @param {Slices} slices
 * @param {Uint32Array} launches
 * @param {number} count
 */
export function binLaunches(slices, launches, count) {
  const timed = launches.filter((slice) => slices.busy(slice) > 0);
  const from = timed.reduce((least, slice) => Math.min(least, slices.start[slice]), Infinity);
  const to = timed.reduce((most, slice) => Math.max(most, slices.start[slice]), 0);
  const bins = Array.from({ length: count }, (_, index) => ({ index, least: Infinity, most: 0, slice: -1 }));
  for (const slice of timed) {
    const bin = bins[Math.floor(((slices.start[slice] - from) / (to - from + 1)) * count)];
    const ns = slices.busy(slice) / (slices.merged[slice] || 1);
    bin.least = Math.min(bin.least, ns);
    if (ns > bin.most) [bin.most, bin.slice] = [ns, slice];
  }
  return { from, to, bins: bins.filter(({ slice }) => slice >= 0) };
}

/**
 * @param {State} state
 * @param {Spot} spot
 * @param {string} colour
 */
export function launchesCard(state, spot, colour) {
  const { profile, queries } = state;
  const { analyses } = profile.manifest.kernels[spot.kernel];
  const target = analyses[spot.shape]?.target ?? targetOfKernel(profile, spot.kernel);
  if (!target) return;
  const { from, to, bins } = binLaunches(profile.slices, queries.byName(queries.of(target)).members, BINS);
  if (bins.length < 2) return;
  const longest = bins.reduce((best, bin) => (bin.most > best.most ? bin : best));
  const y = (/** @type {number} */ ns) => BOTTOM - (ns / longest.most) * (BOTTOM - TOP);
  const plot = svg('svg', { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, class: 'plot launches', role: 'img' });
  const shortest = Math.min(...bins.map(({ least }) => least));
  const range = `${formatDuration(shortest)} to ${formatDuration(longest.most)}`;
  plot.ariaLabel = `The launches took from ${range}`;
  plot.style.color = `var(--${colour})`;
  for (const ns of [0, longest.most / 2, longest.most]) {
    plot.append(
      svg('polyline', { class: 'grid', points: `${LEFT},${y(ns)} ${RIGHT},${y(ns)}` }),
      svg('text', { x: LEFT - 5, y: y(ns) + 3, 'text-anchor': 'end' }, ns ? formatDuration(ns) : '0'),
    );
  }
  plot.append(
    svg('text', { x: LEFT, y: HEIGHT - 3 }, `at ${formatDuration(from)}`),
    svg('text', { x: RIGHT, y: HEIGHT - 3, 'text-anchor': 'end' }, `${formatDuration(to - from)} later`),
  );
  for (const { index, least, most, slice } of bins) {
    const x = LEFT + ((index + 0.5) / BINS) * (RIGHT - LEFT);
    const title = least < most ? `${formatDuration(least)} to ${formatDuration(most)}` : formatDuration(most);
    const bar = svg(
      'rect',
      { x: x - 2, y: y(most) - 2, width: 4, height: y(least) - y(most) + 4, rx: 2 },
      svg('title', {}, title),
    );
    plot.appendChild(bar).addEventListener('click', () => state.goTo(slice));
  }
  const remark = element(
    'span',
    {},
    `${range} `,
    link(() => state.goTo(longest.slice), 'Show the longest'),
  );
  return card('Launches', remark, plot);
}

/** @param {Kernel} kernel */
export function shapesCard({ shapes, omittedShapes }) {
  if (shapes.length === 0) return;
  const rows = shapes.map(({ launch, count, totalNs }) => [
    formatShape(launch),
    formatCount(count),
    ...[totalNs, totalNs / count].map((ns) => (ns > 0 ? formatDuration(Math.round(ns)) : '')),
  ]);
  const remark = omittedShapes > 0 && `and ${formatPlural(omittedShapes, 'other')}`;
  return card('Sizes', remark, plainTable(['work-items', 'count', 'total', 'mean'], rows));
}
