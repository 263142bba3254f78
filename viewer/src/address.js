// Keeps what is on screen in the address's fragment, so that a link opens on the same spot and Back returns.
//
// Anyone can write a fragment. Its values are only ever compared with the page's own, read as numbers, or put in the
// search box, and one that does not fit this page is ignored.

import { ALL_RUNS } from '#viewer/state.js';

/** @import { Span } from '#viewer/data/format.js' */
/** @import { Kernel, Spot } from '#viewer/data/kernels.js' */
/** @import { Gesture, State } from '#viewer/state.js' */

/** Browsers refuse more than a few changes of the address a second, so those of one gesture are gathered. */
const GATHER_MS = 350;

/** @param {State} state */
function fragmentOf(state) {
  const { viewport, measured, run } = state;
  const showSpan = (/** @type {Span} */ span) => span.map(Math.round).join('-');
  const values = {
    ...spotValues(state),
    only: run !== ALL_RUNS && state.profile.manifest.runs[run].label,
    view: showSpan(viewport.goal) !== showSpan(viewport.whole) && showSpan(viewport.goal),
    select: state.selected >= 0 && `${state.selected}`,
    measure: measured && showSpan(measured),
    search: state.query,
    tab: state.tab !== state.firstTab && state.tab,
    fold: [...state.folded].sort((a, b) => a - b).join('.'),
    top: state.scrollTop >= 1 && `${Math.round(state.scrollTop)}`,
  };
  const fragment = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) if (value) fragment.set(name, value);
  return fragment;
}

/** @param {State} state */
function spotValues({ spot, profile: { manifest } }) {
  if (!spot) return {};
  const { name, symbol, analyses } = manifest.kernels[spot.kernel];
  // A symbol may be kilobytes long, so it stands here only if the name would not do.
  const isUnique = manifest.kernels.filter((kernel) => kernel.name === name).length === 1;
  return {
    kernel: isUnique ? name : symbol,
    shape: spot.shape > 0 && `${spot.shape}`,
    file: spot.file !== analyses[spot.shape]?.source[0]?.file && spot.file,
    line: spot.line !== undefined && `${spot.line}`,
  };
}

/**
 * @param {Kernel[]} kernels
 * @param {URLSearchParams} fragment
 * @returns {Spot | undefined}
 */
function readSpot(kernels, fragment) {
  const wanted = fragment.get('kernel');
  const bySymbol = kernels.findIndex(({ symbol }) => symbol === wanted);
  const kernel = bySymbol >= 0 ? bySymbol : kernels.findIndex(({ name }) => name === wanted);
  if (kernel < 0) return;
  const { analyses } = kernels[kernel];
  const shape = Math.max(readIndex(fragment.get('shape'), analyses.length), 0);
  const listing = analyses[shape]?.source.find(({ file }) => file === (fragment.get('file') ?? file));
  const line = listing?.lines.find(({ line }) => line === readIndex(fragment.get('line')))?.line;
  return line === undefined ? { kernel, shape } : { kernel, shape, file: listing?.file, line };
}

/**
 * A whole number below `end`, or else -1.
 * @param {string | null} text
 * @param {number} end
 */
function readIndex(text, end = Number.MAX_SAFE_INTEGER) {
  return /^\d+$/.test(text ?? '') && Number(text) < end ? Number(text) : -1;
}

/**
 * @param {string | null} text
 * @returns {Span | undefined}
 */
function readSpan(text) {
  const [from, to = -1] = (text ?? '').split('-').map((edge) => readIndex(edge));
  return from >= 0 && to >= from ? [from, to] : undefined;
}

/**
 * @param {State} state
 * @param {URLSearchParams} fragment
 */
function restore(state, fragment) {
  const { manifest, slices } = state.profile;
  const folded = (fragment.get('fold') ?? '')
    .split('.')
    .map((group) => readIndex(group, manifest.groups.length));
  state.folded = new Set(folded.filter((group) => group >= 0));
  state.showRun(manifest.runs.findIndex(({ label }) => label === fragment.get('only')));
  state.layOut();
  state.zoomTo(readSpan(fragment.get('view')) ?? state.viewport.whole);
  const measured = readSpan(fragment.get('measure'));
  if (measured) state.measure(measured);
  else state.select(readIndex(fragment.get('select'), slices.count));
  const query = fragment.get('search') ?? '';
  if (query !== state.query) state.search(query);
  state.showTab(state.tabs.find((tab) => tab === fragment.get('tab')) ?? state.firstTab);
  state.scrollTop = Math.max(readIndex(fragment.get('top')), 0);
  state.changed('scroll');
  state.open(readSpot(manifest.kernels, fragment));
}

export class Address {
  /** What the current entry of the history holds, or will once `#timer` fires. */
  #fragment = new URLSearchParams();
  /** @type {Gesture | undefined} the gesture that made that entry */
  #gesture;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #isUpdateDue = false;

  /** @param {State} state */
  constructor(state) {
    this.state = state;
    this.#read();
    state.viewport.glide(1);
    // A link may be opened in a lower window than it was made in.
    if (state.selected >= 0 && state.scrollTop === 0) state.changed('reveal');
    this.#fragment = fragmentOf(state);
    addEventListener('popstate', () => this.#read());
    state.on('picture', () => {
      // One action changes several things in turn, and makes one entry.
      if (!this.#isUpdateDue) queueMicrotask(() => this.#update());
      this.#isUpdateDue = true;
    });
  }

  #read() {
    clearTimeout(this.#timer);
    this.#timer = this.#gesture = undefined;
    restore(this.state, new URLSearchParams(location.hash.slice(1)));
    this.#fragment = fragmentOf(this.state);
  }

  #update() {
    const { state } = this;
    const [fragment, gesture] = [fragmentOf(state), state.gesture];
    this.#isUpdateDue = false;
    state.gesture = undefined;
    const differs = (/** @type {string} */ name) => fragment.get(name) !== this.#fragment.get(name);
    const changes = [...fragment.keys(), ...this.#fragment.keys()].filter(differs);
    if (changes.length === 0) return;

    if (changes.every((name) => name === 'top') || (gesture && gesture === this.#gesture)) {
      this.#fragment = fragment;
      this.#timer ??= setTimeout(() => this.#replace(), GATHER_MS);
    } else {
      if (this.#timer) this.#replace();
      [this.#fragment, this.#gesture] = [fragment, gesture];
      history.pushState(null, '', `#${fragment}`);
    }
  }

  #replace() {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    history.replaceState(null, '', `#${this.#fragment}`);
  }
}
