// What the mouse, or a finger, does on the lanes and the ruler.

import { part } from '#viewer/dom.js';
import { Tooltip } from '#viewer/panel/tooltip.js';
import { pick } from '#viewer/timeline/pick.js';

/** @import { State } from '#viewer/state.js' */

/** The help lists these. */
export const MOUSE_ACTIONS = [
  ['Drag', 'Zoom to a span'],
  ['Right click', 'Zoom out'],
  ['Wheel', 'Zoom at the pointer, or scroll to more lanes'],
  ['Ctrl + wheel', 'Always zoom'],
  ['Alt + wheel', 'Always scroll, as does the wheel over the names'],
  ['Shift + wheel', 'Pan'],
  ['Middle or Ctrl + drag', 'Pan and scroll'],
  ['Shift + drag', 'Measure a span, as does a drag on the ruler'],
  ['Click', 'Show every detail'],
  ['Double click', 'Zoom to a slice'],
];

/** A press that moves fewer pixels than this is a click. */
const SLOP = 4;

export class Pointer {
  #scroller = part('lanes');
  #canvas = part('canvas');
  /** @type {{ gesture: 'zoom' | 'measure' | 'pan', x: number, y: number, time: number, hasMoved: boolean } | undefined} */
  #press;

  /** @param {State} state */
  constructor(state) {
    this.state = state;
    this.tooltip = new Tooltip(state);
    for (const target of [this.#canvas, part('ruler')]) {
      target.addEventListener('pointerdown', (event) => this.#down(event, target));
      target.addEventListener('pointermove', (event) => this.#move(event));
      target.addEventListener('pointerup', (event) => this.#up(event));
      target.addEventListener('pointercancel', () => this.#release());
      target.addEventListener('pointerleave', () => this.#hover(undefined));
      target.addEventListener('contextmenu', (event) => {
        event.preventDefault();
        state.move((viewport) => viewport.zoom(1 / 2, state.pointer));
      });
    }
    this.#canvas.addEventListener('dblclick', () => state.focus());
  }

  /** @param {MouseEvent} event */
  #x(event) {
    return Math.min(
      Math.max(event.clientX - this.#canvas.getBoundingClientRect().left, 0),
      this.state.viewport.width,
    );
  }

  /** @param {MouseEvent} event */
  #pick(event) {
    if (event.target !== this.#canvas) return { slice: -1 };
    return pick(this.state, this.#x(event), event.offsetY + this.#scroller.scrollTop);
  }

  /**
   * @param {PointerEvent} event
   * @param {HTMLElement} target
   */
  #down(event, target) {
    if (event.button > 1) return;
    event.preventDefault();
    target.setPointerCapture(event.pointerId);
    this.#scroller.focus({ preventScroll: true });
    const pans = event.button === 1 || event.ctrlKey || event.metaKey || event.pointerType === 'touch';
    const gesture = pans ? 'pan' : event.shiftKey || target !== this.#canvas ? 'measure' : 'zoom';
    const time = this.state.viewport.time(this.#x(event));
    this.#press = { gesture, x: event.clientX, y: event.clientY, time, hasMoved: false };
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const press = this.#press;
    if (!press) return this.#hover(event);
    const [right, down] = [event.clientX - press.x, event.clientY - press.y];
    press.hasMoved ||= Math.abs(right) >= SLOP || (press.gesture === 'pan' && Math.abs(down) >= SLOP);
    if (!press.hasMoved) return;
    this.#hover(undefined);
    if (press.gesture === 'pan') {
      this.state.drag((viewport) => viewport.pan(-right / viewport.width));
      this.#scroller.scrollTop -= down;
      Object.assign(press, { x: event.clientX, y: event.clientY });
    } else {
      const time = this.state.viewport.time(this.#x(event));
      this.state.dragged = [Math.min(press.time, time), Math.max(press.time, time)];
    }
  }

  /** @param {PointerEvent} event */
  #up(event) {
    const [press, span] = [this.#press, this.state.dragged];
    this.#release();
    if (!press) return;
    if (!press.hasMoved) this.state.select(this.#pick(event).slice);
    else if (span && press.gesture === 'measure') this.state.measure(span);
    else if (span) this.state.zoomTo(span);
    this.state.pointer = this.#x(event) / this.state.viewport.width;
  }

  #release() {
    this.#press = this.state.dragged = undefined;
    this.state.changed();
  }

  /** @param {MouseEvent | undefined} event */
  #hover(event) {
    const { state } = this;
    const found = event ? this.#pick(event) : { slice: -1 };
    state.pointer = event && this.#x(event) / state.viewport.width;
    state.hovered = found.slice;
    this.#canvas.style.cursor = found.slice >= 0 ? 'pointer' : '';
    if (event) this.tooltip.show(found, event);
    else this.tooltip.hide();
    state.changed();
  }
}
