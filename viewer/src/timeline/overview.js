// The strip that shows the whole run: what the host did, above what the devices did. Dragging it moves the view.

import { part } from '#viewer/dom.js';
import { Surface } from '#viewer/timeline/surface.js';

/** @import { Category, Span } from '#viewer/data/format.js' */
/** @import { Row, Slices } from '#viewer/data/slices.js' */
/** @import { State } from '#viewer/state.js' */

/** @type {{ kind: string, categories: Category[] }[]} */
const HALVES = [
  { kind: 'calls', categories: ['build', 'enqueue', 'call', 'wait'] },
  { kind: 'queue', categories: ['kernel', 'write', 'read', 'copy', 'map'] },
];
const GRIP = 5;

/**
 * The time that each of `categories` takes in each of `bins` equal parts of a span.
 * @param {Slices} slices
 * @param {Row[]} rows
 * @param {Category[]} categories
 * @param {Span} span
 * @param {number} bins
 */
export function binTime(slices, rows, categories, [from, to], bins) {
  const { start, end, label } = slices;
  const layers = categories.map(() => new Float64Array(bins));
  const layerOf = slices.labels.map(({ category }) => layers[categories.indexOf(category)]);
  const binNs = (to - from) / bins;
  for (const row of rows) {
    for (let slice = row.first; slice < row.end; slice++) {
      const layer = layerOf[label[slice]];
      if (!layer || end[slice] === start[slice]) continue;
      const left = Math.max((start[slice] - from) / binNs, 0);
      const right = Math.min((end[slice] - from) / binNs, bins);
      const busyNsPerBin = (slices.busy(slice) / (end[slice] - start[slice])) * binNs;
      for (let bin = Math.floor(left); bin < right; bin++) {
        layer[bin] += (Math.min(right, bin + 1) - Math.max(left, bin)) * busyNsPerBin;
      }
    }
  }
  return layers;
}

export class Overview {
  /** @type {ImageData | undefined} the strip without the view's window, which is slow to make */
  #backdrop;

  /** @param {State} state */
  constructor(state) {
    this.state = state;
    this.surface = new Surface(part('overview', HTMLCanvasElement), state.theme);
    state.on('theme', () => (this.#backdrop = undefined));
    state.on('run', () => (this.#backdrop = undefined));
    this.#listen();
  }

  paint() {
    const { surface, state } = this;
    if (surface.fit() || !this.#backdrop) {
      this.#paintBackdrop();
      this.#backdrop = surface.context.getImageData(0, 0, surface.canvas.width, surface.canvas.height);
    }
    surface.context.putImageData(this.#backdrop, 0, 0);
    const [left, right] = state.viewport.shown.map((time) => this.#x(time));
    if (right - left > surface.width - 0.5) return;
    surface.box('veil', 0, 0, left, surface.height);
    surface.box('veil', right, 0, surface.width, surface.height);
    surface.outline('accent', left - 1, 0, right + 1, surface.height, 1.5);
  }

  /** @param {number} time */
  #x(time) {
    const [from, to] = this.state.viewport.whole;
    return ((time - from) / (to - from)) * this.surface.width;
  }

  #paintBackdrop() {
    const { surface } = this;
    const {
      tracks,
      pauses,
      profile: { slices },
    } = this.state;
    const { whole } = this.state.viewport;
    const bins = Math.max(Math.round(surface.width / 2), 1);
    const [binWidth, binNs] = [surface.width / bins, (whole[1] - whole[0]) / bins];
    surface.box('ground', 0, 0, surface.width, surface.height);
    for (const [from, to] of pauses) surface.box('pause', this.#x(from), 0, this.#x(to), surface.height);

    HALVES.forEach(({ kind, categories }, half) => {
      const rows = tracks.flatMap((track) => ('rows' in track && track.kind === kind ? track.rows : []));
      const layers = binTime(slices, rows, categories, whole, bins);
      const totals = layers[0].map((_, bin) => layers.reduce((sum, layer) => sum + layer[bin], 0));
      // Rare peaks are clipped, or they would make everything else look flat.
      const active = totals.filter((total) => total > 0).sort();
      const usual = Math.max(binNs, active[Math.floor(active.length * 0.9)] ?? 0);
      totals.forEach((total, bin) => {
        // Any activity at all is at least one pixel high.
        const scale = Math.max((surface.height / 2 - 3) / Math.max(usual, total), 1 / total);
        let bottom = (surface.height / 2) * (half + 1) - 1;
        layers.forEach((layer, index) => {
          if (layer[bin] === 0) return;
          const top = bottom - layer[bin] * scale;
          surface.box(categories[index], bin * binWidth, top, (bin + 1) * binWidth, bottom);
          bottom = top;
        });
      });
    });
  }

  #listen() {
    const { state, surface } = this;
    const { canvas } = surface;
    /** @param {PointerEvent} event */
    const gestureAt = ({ offsetX }) => {
      const [left, right] = state.viewport.shown.map((time) => this.#x(time));
      if (right - left > surface.width - 1) return 'draw';
      if (offsetX > left + GRIP && offsetX < right - GRIP) return 'move';
      if (offsetX < left - GRIP || offsetX > right + GRIP) return 'draw';
      if (right - left < 3 * GRIP) return 'move';
      return offsetX < (left + right) / 2 ? 'left' : 'right';
    };
    const cursors = { draw: 'crosshair', move: 'grab', left: 'ew-resize', right: 'ew-resize' };
    /** @param {PointerEvent} event */
    const timeAt = ({ offsetX }) => {
      const [from, to] = state.viewport.whole;
      return from + (to - from) * Math.min(Math.max(offsetX / surface.width, 0), 1);
    };

    /** @type {{ gesture: keyof cursors, time: number, span: Span, hasMoved: boolean } | undefined} */
    let held;
    canvas.addEventListener('pointerdown', (event) => {
      canvas.setPointerCapture(event.pointerId);
      held = { gesture: gestureAt(event), time: timeAt(event), span: state.viewport.goal, hasMoved: false };
    });
    canvas.addEventListener('pointermove', (event) => {
      canvas.style.cursor = cursors[held?.gesture ?? gestureAt(event)];
      if (!held) return;
      const [now, [from, to]] = [timeAt(event), held.span];
      held.hasMoved ||= Math.abs(this.#x(now) - this.#x(held.time)) > 2;
      const shift = now - held.time;
      const spans = {
        draw: [held.time, now],
        move: [from + shift, to + shift],
        left: [now, to],
        right: [from, now],
      };
      const edges = spans[held.gesture];
      if (held.hasMoved) state.drag((viewport) => viewport.show([Math.min(...edges), Math.max(...edges)]));
    });
    canvas.addEventListener('lostpointercapture', () => {
      if (held && !held.hasMoved) {
        const [centre, half] = [held.time, (held.span[1] - held.span[0]) / 2];
        state.move((viewport) => viewport.show([centre - half, centre + half]));
      }
      held = undefined;
    });
  }
}
