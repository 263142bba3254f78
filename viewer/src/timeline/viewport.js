// Which span of time is on screen, and how it moves.

/** @import { Span } from '#viewer/data/format.js' */

const MIN_SPAN_NS = 50;

export class Viewport {
  /** In CSS pixels. */
  width = 1;

  /** @param {Span} whole */
  constructor([from, to]) {
    /** @type {Span} */
    this.whole = [from, Math.max(to, from + MIN_SPAN_NS)];
    /** @type {Span} what is drawn now. It is animated towards `goal`, and each new move starts from `goal` */
    this.shown = this.whole;
    /** @type {Span} */
    this.goal = this.whole;
  }

  get nsPerPixel() {
    return (this.shown[1] - this.shown[0]) / this.width;
  }

  /** @param {number} time */
  x(time) {
    return (time - this.shown[0]) / this.nsPerPixel;
  }

  /** @param {number} x */
  time(x) {
    return this.shown[0] + x * this.nsPerPixel;
  }

  /**
   * Goes to a span, or as near to it as the run allows.
   * @param {Span} span
   */
  show([from, to]) {
    const [first, last] = this.whole;
    const length = Math.min(Math.max(to - from, MIN_SPAN_NS), last - first);
    const start = Math.min(Math.max((from + to - length) / 2, first), last - length);
    this.goal = [start, start + length];
  }

  /**
   * @param {number} factor above 1 to zoom in
   * @param {number} anchor the point that stays put, from 0 at the left edge to 1 at the right
   */
  zoom(factor, anchor = 0.5) {
    const [from, to] = this.goal;
    const length = Math.max((to - from) / factor, MIN_SPAN_NS);
    const start = from + (to - from - length) * anchor;
    this.show([start, start + length]);
  }

  /** @param {number} screens how far to go towards later times */
  pan(screens) {
    const [from, to] = this.goal;
    this.show([from + (to - from) * screens, to + (to - from) * screens]);
  }

  /**
   * Shows a span in the middle of the screen.
   * @param {Span} span
   * @param {number} share how much of the screen it takes
   */
  frame([from, to], share = 0.6) {
    const margin = (Math.max(to - from, MIN_SPAN_NS) * (1 / share - 1)) / 2;
    this.show([from - margin, to + margin]);
  }

  /**
   * Moves only as much as it takes to see both edges of a span, and to tell it from its neighbours.
   * @param {Span} span
   */
  reveal([from, to]) {
    const [left, right] = this.goal;
    const pixels = ((to - from) / (right - left)) * this.width;
    if (to > from && pixels < 3) this.frame([from, to], 0.04);
    else if (from >= left && to <= right) return;
    else if (to - from > (right - left) * 0.9) this.frame([from, to]);
    else this.pan(((from + to) / 2 - (left + right) / 2) / (right - left));
  }

  /**
   * Takes one step of the animation, and tells whether there is further to go.
   * @param {number} progress the part of the way to cover
   */
  glide(progress) {
    const [from, to] = this.shown.map((time, edge) => time + (this.goal[edge] - time) * progress);
    const remaining = Math.max(Math.abs(from - this.goal[0]), Math.abs(to - this.goal[1]));
    const hasArrived = remaining < Math.max((this.goal[1] - this.goal[0]) / this.width, 1);
    this.shown = hasArrived ? this.goal : [from, to];
    return !hasArrived;
  }

  /**
   * The round times on screen that get a tick, at least `spacing` pixels apart.
   * @param {number} spacing
   */
  ticks(spacing) {
    const least = Math.max(spacing * this.nsPerPixel, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((multiple) => multiple * power >= least) ?? 10);
    const times = [];
    for (let time = Math.ceil(this.shown[0] / step) * step; time <= this.shown[1]; time += step)
      times.push(time);
    return { step, times };
  }
}
