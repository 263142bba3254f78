// Keeps the timeline's canvases in step with the state, one frame at a time.

import { part } from '#viewer/dom.js';
import { formatDuration, formatPlural } from '#viewer/units.js';
import { Headers } from '#viewer/timeline/headers.js';
import { paintGround, paintLanes } from '#viewer/timeline/lanes.js';
import { ROW_HEIGHT } from '#viewer/timeline/layout.js';
import { paintArrows, paintOverlay } from '#viewer/timeline/overlay.js';
import { Overview } from '#viewer/timeline/overview.js';
import { paintRuler } from '#viewer/timeline/ruler.js';
import { Sheet, Surface } from '#viewer/timeline/surface.js';
import { wheelScrolls } from '#viewer/timeline/wheel.js';

/** @import { State } from '#viewer/state.js' */

/** An animated move covers most of its distance in this time. */
const GLIDE_MS = 35;

export class Timeline {
  scroller = part('lanes');
  #isFrameRequested = false;
  /** @type {number | undefined} when the previous frame of an animation was drawn */
  #glidedAt;
  #prefersStillness = matchMedia('(prefers-reduced-motion: reduce)');

  /** @param {State} state */
  constructor(state) {
    this.state = state;
    this.surface = new Surface(part('canvas', HTMLCanvasElement), state.theme);
    this.ruler = new Surface(part('ruler', HTMLCanvasElement), state.theme);
    this.sheet = new Sheet(this.surface);
    this.overview = new Overview(state);
    this.headers = new Headers(state);

    state.on('picture', () => this.#requestFrame());
    state.on('layout', () => this.#resize());
    state.on('reveal', () => this.#scrollToSelection());
    state.on('scroll', () => this.#scrollTo(state.scrollTop));
    this.scroller.addEventListener('scroll', () => this.#noteScroll());
    part('more').addEventListener('click', () => this.#scrollTo(state.scrollBottom - 2 * ROW_HEIGHT));
    new ResizeObserver(() => this.#resize()).observe(this.scroller);
    this.#followPixelRatio();
    part('empty').hidden = state.profile.tracks.length > 0;
  }

  #followPixelRatio() {
    matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener(
      'change',
      () => this.#followPixelRatio(),
      { once: true },
    );
    this.#resize();
  }

  #resize() {
    const { clientWidth, clientHeight } = this.scroller;
    const { style } = part('timeline');
    style.setProperty('--lanes-width', `${clientWidth}px`);
    style.setProperty('--lanes-height', `${clientHeight}px`);
    style.setProperty('--content-height', `${this.state.layout.height}px`);
    this.#noteScroll();
    this.#paint();
  }

  /** @param {number} top */
  #scrollTo(top) {
    this.scroller.scrollTop = top;
    this.#noteScroll();
  }

  #noteScroll() {
    const { scrollTop, clientHeight } = this.scroller;
    Object.assign(this.state, { scrollTop, scrollBottom: scrollTop + clientHeight });
    this.state.changed();
  }

  /** Scroll bars are often hidden, so a button says that there are more lanes. */
  #showMore() {
    const { layout, scrollBottom } = this.state;
    const below = layout.bandsBetween(scrollBottom + ROW_HEIGHT / 2, Infinity).filter(({ track }) => track);
    const hint = wheelScrolls(this.state, 1) ? 'Ctrl + wheel zooms' : 'Alt + wheel scrolls';
    const [button, text] = [part('more'), `↓ ${formatPlural(below.length, 'more lane')} · ${hint}`];
    button.hidden = below.length === 0;
    if (button.textContent !== text) button.textContent = text;
  }

  #scrollToSelection() {
    const { scroller, state } = this;
    const top = state.layout.rowTops.get(state.profile.slices.rowOf(state.selected)) ?? scroller.scrollTop;
    if (top < scroller.scrollTop || top + ROW_HEIGHT > scroller.scrollTop + scroller.clientHeight) {
      this.#scrollTo(top - scroller.clientHeight / 2);
    }
  }

  #requestFrame() {
    if (this.#isFrameRequested) return;
    this.#isFrameRequested = true;
    requestAnimationFrame((now) => {
      this.#isFrameRequested = false;
      const elapsed = this.#glidedAt === undefined ? 16 : now - this.#glidedAt;
      const progress = this.#prefersStillness.matches ? 1 : 1 - Math.exp(-elapsed / GLIDE_MS);
      const isGliding = this.state.viewport.glide(progress);
      this.#glidedAt = isGliding ? now : undefined;
      if (isGliding) this.#requestFrame();
      this.#paint();
    });
  }

  #paint() {
    const { state, surface, sheet } = this;
    const { scrollTop } = this.scroller;
    surface.fit();
    this.ruler.fit();
    state.viewport.width = Math.max(surface.width, 1);
    this.overview.paint();

    const frame = { state, surface, sheet, scrollTop };
    paintGround(frame);
    paintArrows(frame);
    paintLanes(frame);
    paintOverlay(frame);
    paintRuler(state, this.ruler);
    this.headers.show(scrollTop, scrollTop + surface.height);
    this.#showMore();

    const [from, to] = state.viewport.shown;
    const readout = part('shown');
    const text = `${formatDuration(to - from)} on screen`;
    if (readout.textContent !== text) readout.textContent = text;
    Object.assign(readout.dataset, { from, to });
  }
}
