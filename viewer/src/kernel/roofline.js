// The roofline: operations a second against operations a byte, on logarithmic axes, under the device's peaks.

import { card, element, svg } from '#viewer/dom.js';
import { formatAmount, formatCount, formatFlops, formatRate } from '#viewer/units.js';

/** @import { Analysis } from '#viewer/data/kernels.js' */
/** @import { State } from '#viewer/state.js' */

const [WIDTH, HEIGHT] = [400, 270];
const [LEFT, TOP, RIGHT, BOTTOM] = [46, 8, WIDTH - 8, HEIGHT - 36];

/** @typedef {[intensity: number, flopsPerSecond: number]} Point */

/**
 * An axis that holds all of `values` but zeros, with some room to spare.
 * @param {number[]} values
 * @param {number} from where it starts in the picture
 * @param {number} to
 */
export function logAxis(values, from, to) {
  const logs = values.map(Math.log10).filter(Number.isFinite);
  const [low, high] = [Math.min(...logs) - 0.35, Math.max(...logs) + 0.35];
  const [first, step] = [Math.ceil(low), Math.ceil((high - low) / 7)];
  return {
    least: 10 ** low,
    most: 10 ** high,
    ticks: Array.from(
      { length: Math.floor((high - first) / step) + 1 },
      (_, at) => 10 ** (first + at * step),
    ),
    place: (/** @type {number} */ value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from),
  };
}

/** @param {Analysis} analysis */
const hasPoint = ({ intensity, flops_per_second }) => intensity > 0 && flops_per_second > 0;

/**
 * The rate of operations that the device's peaks allow a kernel of this intensity and mix of precisions.
 * @param {Analysis} analysis
 */
function roofOver({ flops_per_second, compute_share, bandwidth_share }) {
  return flops_per_second / Math.max(compute_share, bandwidth_share);
}

class Plot {
  root = svg('svg', { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, class: 'plot roofline', role: 'img' });

  /** @param {Point[]} points all that must fit */
  constructor(points) {
    this.x = logAxis(
      points.map(([intensity]) => intensity),
      LEFT,
      RIGHT,
    );
    this.y = logAxis(
      points.map(([, rate]) => rate),
      BOTTOM,
      TOP,
    );
    const { x, y, root } = this;
    for (const tick of x.ticks) {
      this.line('grid', [tick, y.least], [tick, y.most]);
      root.append(
        svg('text', { x: x.place(tick), y: BOTTOM + 14, 'text-anchor': 'middle' }, formatAmount(tick)),
      );
    }
    for (const tick of y.ticks) {
      this.line('grid', [x.least, tick], [x.most, tick]);
      root.append(
        svg('text', { x: LEFT - 5, y: y.place(tick) + 3, 'text-anchor': 'end' }, formatAmount(tick)),
      );
    }
    const middle = { 'text-anchor': 'middle' };
    root.append(
      svg('text', { ...middle, x: (LEFT + RIGHT) / 2, y: HEIGHT - 4 }, 'flop for each byte of memory'),
      svg('text', { ...middle, transform: `translate(9 ${(TOP + BOTTOM) / 2}) rotate(-90)` }, 'flop/s'),
    );
  }

  /** @param {Point} point */
  place([intensity, rate]) {
    return [this.x.place(intensity), this.y.place(rate)];
  }

  /**
   * @param {string} className
   * @param {Point[]} points
   */
  line(className, ...points) {
    const places = points.map((point) => this.place(point).join());
    this.root.append(svg('polyline', { class: className, points: places.join(' ') }));
  }

  /**
   * Where a rate of bytes enters the picture, and where it meets a ceiling.
   * @param {number} bytesPerSecond
   * @param {number} ceiling
   * @returns {[Point, Point]}
   */
  slope(bytesPerSecond, ceiling) {
    const ends = [
      Math.max(this.x.least, this.y.least / bytesPerSecond),
      Math.min(this.x.most, ceiling / bytesPerSecond),
    ];
    const [from, to] = ends.map(
      (intensity) => /** @type {Point} */ ([intensity, intensity * bytesPerSecond]),
    );
    return [from, to];
  }

  /**
   * Writes along a line, from its first point.
   * @param {string} className
   * @param {string} text
   * @param {[Point, Point]} ends
   * @param {'above' | 'below'} side
   */
  label(className, text, ends, side = 'above') {
    const [[x, y], [toX, toY]] = ends.map((point) => this.place(point));
    const isBackwards = toX < x;
    const degrees = (Math.atan((toY - y) / (toX - x || 1)) * 180) / Math.PI;
    const attributes = {
      class: className,
      transform: `translate(${x} ${y}) rotate(${degrees})`,
      x: isBackwards ? (degrees ? -16 : -4) : 18,
      y: side === 'above' ? -5 : 13,
      'text-anchor': isBackwards ? 'end' : 'start',
    };
    this.root.append(svg('text', attributes, text));
  }

  /**
   * @param {string} className
   * @param {Analysis} analysis
   * @param {string} name
   */
  dot(className, { intensity, flops_per_second }, name) {
    const [cx, cy] = this.place([intensity, flops_per_second]);
    const title = svg(
      'title',
      {},
      `${name}: ${formatFlops(flops_per_second)} at ${formatAmount(intensity)} flop/B`,
    );
    return this.root.appendChild(svg('circle', { class: className, cx, cy }, title));
  }
}

/**
 * @param {Plot} plot
 * @param {Analysis} analysis
 */
function drawRoofs(plot, { peaks, bandwidth_share, double_flops }) {
  const { x, y } = plot;
  const [foot, ridge] = plot.slope(peaks.bytes_per_second, peaks.flops_per_second);
  /** @type {Point} */
  const end = [x.most, peaks.flops_per_second];
  plot.line('under', [foot[0], y.least], foot, ridge, end, [x.most, y.least]);
  if (double_flops > 0 && peaks.double_flops_per_second > 0) {
    const [, meeting] = plot.slope(peaks.bytes_per_second, peaks.double_flops_per_second);
    plot.line('lesser', meeting, [x.most, meeting[1]]);
    plot.label('', `double ${formatFlops(meeting[1])}`, [[x.most, meeting[1]], meeting], 'below');
  }
  // A kernel can be above the roof only if its data came from a cache.
  if (bandwidth_share > 1 && peaks.cache_bytes_per_second > peaks.bytes_per_second) {
    const ends = plot.slope(peaks.cache_bytes_per_second, peaks.flops_per_second);
    plot.line('lesser', ...ends, ridge);
    plot.label('', `cache ${formatRate(peaks.cache_bytes_per_second)}`, ends);
  }
  plot.line('roof', foot, ridge, end);
  plot.label(
    '',
    `memory ${formatRate(peaks.bytes_per_second)}`,
    [ridge, foot],
    bandwidth_share > 1 ? 'below' : 'above',
  );
  plot.label('', `float ${formatFlops(peaks.flops_per_second)}`, [end, ridge]);
}

/**
 * Draws the kernel, and says in a sentence how to read it.
 * @param {Plot} plot
 * @param {Analysis} analysis
 */
function drawKernel(plot, analysis) {
  const { intensity, flops_per_second, bytes_per_second, bandwidth_share, compute_share, peaks } = analysis;
  /** @param {number} share */
  const distance = (share) =>
    share > 1.1
      ? 'It is above the roof.'
      : share > 0.8
        ? 'It is close to the roof.'
        : `The roof is ${formatCount(Number((1 / share).toPrecision(2)))} times higher.`;
  if (hasPoint(analysis)) {
    plot.line('headroom', [intensity, flops_per_second], [intensity, roofOver(analysis)]);
    plot.dot('own', analysis, 'This kernel');
    const sentence = `It does ${formatAmount(intensity)} flop a byte.`;
    return `${sentence} ${distance(Math.max(bandwidth_share, compute_share))}`;
  }
  if (flops_per_second > 0) {
    plot.line('own', [plot.x.least, flops_per_second], [plot.x.most, flops_per_second]);
    return `It needs no memory, so a line shows its arithmetic. ${distance(compute_share)}`;
  }
  if (!(bytes_per_second > 0)) return 'It has neither floating-point operations nor traffic with memory.';
  const ends = plot.slope(bytes_per_second, peaks.flops_per_second);
  plot.line('own', ...ends);
  if (bandwidth_share < 0.5) plot.label('own', formatRate(bytes_per_second), ends, 'below');
  return `It has no floating-point operations, so a line shows its bandwidth. ${distance(bandwidth_share)}`;
}

/**
 * @param {State} state
 * @param {Analysis} analysis
 */
export function rooflineCard(state, analysis) {
  const { peaks, device } = analysis;
  if (!(peaks.bytes_per_second > 0 && peaks.flops_per_second > 0)) return;
  const others = state.profile.manifest.kernels
    .flatMap(({ name, analyses }, kernel) => analyses.map((other, shape) => ({ name, other, kernel, shape })))
    .filter(({ other }) => other !== analysis && other.device === device && hasPoint(other));
  const ridge = peaks.flops_per_second / peaks.bytes_per_second;
  // The axes hold every kernel of the device, so they stay still from one kernel to the next.
  const all = [analysis, ...others.map(({ other }) => other)];
  const plot = new Plot([
    [ridge / 30, peaks.flops_per_second / 50],
    [ridge * 10, peaks.flops_per_second],
    [ridge, analysis.double_flops > 0 ? peaks.double_flops_per_second : 0],
    [ridge, hasPoint(analysis) ? 0 : analysis.bytes_per_second * ridge],
    ...all.map(({ intensity, flops_per_second }) => /** @type {Point} */ ([intensity, flops_per_second])),
  ]);
  drawRoofs(plot, analysis);
  for (const { name, other, kernel, shape } of others) {
    plot.dot('other', other, name).addEventListener('click', () => state.open({ kernel, shape }));
  }
  const reading = drawKernel(plot, analysis);
  // Words go on top, so that no line strikes them through.
  plot.root.append(...plot.root.querySelectorAll('text'));
  plot.root.ariaLabel = `Roofline. ${reading}`;
  const rest = others.length > 0 && ' Grey dots are other kernels and sizes.';
  return card('Roofline', '', plot.root, element('p', { className: 'remark' }, reading, rest));
}
