// What the user is looking at. Inputs change it through these methods, and the parts of the page listen.

import { Matches } from '#viewer/data/matches.js';
import { Queries } from '#viewer/data/queries.js';
import { Theme } from '#viewer/theme.js';
import { Layout } from '#viewer/timeline/layout.js';
import { Viewport } from '#viewer/timeline/viewport.js';

/** @import { Span, Target } from '#viewer/data/format.js' */
/** @import { Spot } from '#viewer/data/kernels.js' */
/** @import { Profile } from '#viewer/data/load.js' */
/** @import { Found } from '#viewer/data/queries.js' */

/**
 * `picture` is announced after every change. `reveal` asks to scroll to the selection, and `scroll` to `scrollTop`.
 * @typedef {'picture' | 'selection' | 'matches' | 'layout' | 'run' | 'tab' | 'spot' | 'reveal' | 'scroll' | 'theme'} Change
 */

/** @typedef {'move' | 'type' | 'step'} Gesture changes that come many in a row, and that Back undoes together */

export const ALL_RUNS = -1;

/**
 * What to call one of the page's runs.
 * @param {State} state
 */
export function runNoun({ profile }) {
  return profile.manifest.runs.every(({ label }) => /^rank \d+$/.test(label)) ? 'rank' : 'recording';
}

export class State {
  /** @type {Map<Change, (() => void)[]>} */
  #listeners = new Map();
  /** @type {Set<number>} the groups that show only their headings */
  folded = new Set();
  /** The only run that is shown, or `ALL_RUNS`. */
  run = ALL_RUNS;
  /** @type {Spot | undefined} the view of a kernel, while that is open in place of the timeline */
  spot;
  /** @type {Spot} the one that was open last */
  lastSpot = { kernel: 0, shape: 0 };
  selected = -1;
  hovered = -1;
  /** @type {Span | undefined} */
  measured;
  /** @type {Span | undefined} the span that is being dragged over, to zoom to it */
  dragged;
  /** The text in the search box. */
  query = '';
  /** @type {Found | undefined} what the query found in all runs */
  #found;
  #searching = new AbortController();
  isSearching = false;
  /** @type {Matches | undefined} what the query found in the runs that are shown */
  matches;
  /** @type {number | undefined} where the pointer is across the timeline, from 0 to 1 */
  pointer;
  /** The part of the layout that is on screen, in CSS pixels. */
  scrollTop = 0;
  scrollBottom = 0;
  showsArrows = true;
  /** @type {Gesture | undefined} what the latest change is part of. The address reads and clears it */
  gesture;
  /** @type {{ slice: number, view: Span } | undefined} what was selected and on screen before the last `goTo` */
  #cameFrom;

  /** @param {Profile} profile */
  constructor(profile) {
    const { manifest, tracks, slices } = profile;
    this.profile = profile;
    this.queries = new Queries(profile);
    this.viewport = new Viewport(manifest.span);
    this.layout = new Layout(tracks, this.folded);
    this.theme = new Theme(slices.labels, () => this.changed('theme'));
    this.trackOfRow = new Map(
      tracks.flatMap((track) => ('rows' in track ? track.rows.map((row) => [row, track]) : [])),
    );
    /** @type {string[]} */
    this.tabs = ['advice', ...manifest.tables.map(({ id }) => id)];
    this.firstTab = (manifest.advice.length === 0 && this.tabs[1]) || 'advice';
    this.tab = this.firstTab;
  }

  /**
   * @param {Change} change
   * @param {() => void} listener
   */
  on(change, listener) {
    this.#listeners.set(change, [...(this.#listeners.get(change) ?? []), listener]);
  }

  /** @param {Change[]} changes */
  changed(...changes) {
    for (const change of [...changes, /** @type {Change} */ ('picture')]) {
      this.#listeners.get(change)?.forEach((listener) => listener());
    }
  }

  /** The tracks of the runs that are shown, folded or not. */
  get tracks() {
    return this.profile.tracks.filter(({ run }) => this.run === ALL_RUNS || run === this.run);
  }

  /** The slices that stand out while the rest is dimmed. Gaps dim nothing, since the rest explains them. */
  get marked() {
    const members = this.matches?.members;
    return members?.length && this.trackOf(members[0])?.kind === 'gaps' ? undefined : members;
  }

  /** The times in which `--explain` saved a launch, if just one run is shown. */
  get savings() {
    const { runs } = this.profile.manifest;
    return runs[runs.length === 1 ? 0 : this.run]?.savings ?? [];
  }

  /** The times in which all the runs that are shown were paused. */
  get pauses() {
    const { manifest } = this.profile;
    return (manifest.runs[this.run] ?? manifest).pauses;
  }

  /**
   * Zooms or pans by a little.
   * @param {(viewport: Viewport) => void} move
   */
  move(move) {
    this.gesture = 'move';
    move(this.viewport);
    this.changed();
  }

  /**
   * Moves without animation, so that the view keeps up with a drag.
   * @param {(viewport: Viewport) => void} move
   */
  drag(move) {
    this.move(move);
    this.viewport.glide(1);
  }

  /** @param {Span} span */
  zoomTo(span) {
    this.viewport.show(span);
    this.changed();
  }

  /** @param {number} slice */
  trackOf(slice) {
    return this.trackOfRow.get(this.profile.slices.rowOf(slice));
  }

  /**
   * @param {number} slice
   * @returns {Span}
   */
  spanOf(slice) {
    return [this.profile.slices.start[slice], this.profile.slices.end[slice]];
  }

  /** @param {number} slice or -1 for none */
  select(slice) {
    this.selected = slice;
    this.measured = undefined;
    this.changed('selection');
  }

  /** @param {Span | undefined} span */
  measure(span) {
    this.selected = -1;
    // The address keeps whole nanoseconds, and a link must show the same figures.
    this.measured = span && [Math.round(span[0]), Math.round(span[1])];
    this.changed('selection');
  }

  /**
   * Selects a slice and brings all of it on screen. Going straight back to a slice brings back its view too.
   * @param {number} slice or -1 to do nothing
   */
  goTo(slice) {
    const track = slice >= 0 && this.trackOf(slice);
    if (!track) return;
    this.open(undefined);
    if (this.run !== ALL_RUNS && this.run !== track.run) this.showRun(ALL_RUNS);
    if (this.folded.has(track.group)) this.fold(track.group);
    const cameFrom = this.#cameFrom;
    this.#cameFrom = { slice: this.selected, view: this.viewport.goal };
    if (cameFrom?.slice === slice && slice !== this.selected) this.viewport.show(cameFrom.view);
    this.viewport.reveal(this.spanOf(slice));
    this.select(slice);
    this.changed('reveal');
  }

  /** Zooms to the selected slice or the measured span. */
  focus() {
    const span = this.selected >= 0 ? this.spanOf(this.selected) : this.measured;
    if (!span) return;
    this.viewport.frame(span);
    this.changed();
  }

  /**
   * Folds a group, or unfolds it.
   * @param {number} group
   */
  fold(group) {
    if (!this.folded.delete(group)) this.folded.add(group);
    this.layOut();
  }

  layOut() {
    this.layout = new Layout(this.tracks, this.folded);
    this.changed('layout');
  }

  /** @param {number} run or `ALL_RUNS` */
  showRun(run) {
    if (run === this.run) return;
    this.run = run;
    if (run !== ALL_RUNS && this.selected >= 0 && this.trackOf(this.selected)?.run !== run) this.select(-1);
    this.layOut();
    this.#highlight(this.#found);
    this.changed('run');
    if (this.selected >= 0) this.changed('reveal');
  }

  /** @param {Spot | undefined} spot the view of a kernel, or none for the timeline */
  open(spot) {
    if (spot === this.spot) return;
    this.spot = spot;
    this.lastSpot = spot ?? this.lastSpot;
    this.changed('spot');
  }

  /** @param {string} tab one of `tabs` */
  showTab(tab) {
    this.tab = tab;
    this.changed('tab');
  }

  /**
   * Highlights what a query finds. Arguments take longer than names, so they are searched only if no name matches.
   * @param {string} query
   */
  async search(query) {
    this.#searching.abort();
    const { signal } = (this.#searching = new AbortController());
    this.query = query;
    let found = query.trim() ? this.queries.byName(query.trim()) : undefined;
    this.isSearching = found?.members.length === 0;
    if (this.isSearching) {
      this.changed('matches');
      found = await this.queries.byText(query.trim(), signal);
      if (signal.aborted) return;
      this.isSearching = false;
    }
    this.#highlight(found);
  }

  /** @param {Found | undefined} found */
  #highlight(found) {
    this.#found = found;
    this.matches = found && this.#shownAmong(found.members);
    this.changed('matches');
  }

  /** @param {Uint32Array} slices sorted */
  #shownAmong(slices) {
    const matches = new Matches(this.profile.slices, slices);
    if (this.run === ALL_RUNS) return matches;
    return matches.inRows(this.tracks.flatMap((track) => ('rows' in track ? track.rows : [])));
  }

  /** @param {1 | -1} direction */
  goToNextMatch(direction) {
    const { matches, selected } = this;
    if (!matches) return;
    this.gesture = 'step';
    if (selected >= 0) return this.goTo(matches.next(selected, direction));
    const first = matches.from(this.viewport.goal[0]);
    this.goTo(direction > 0 || first < 0 ? first : matches.next(first, -1));
  }

  /**
   * Highlights all that a table's row or a piece of advice is about, and goes to the longest. For advice, that is
   * the longest in the process whose figures it gives.
   * @param {Target} target
   */
  jump(target) {
    // A target's own query is answered at once.
    this.search(this.queries.of(target));
    if (this.matches?.members.length === 0) this.showRun(ALL_RUNS);
    const worst = this.#found?.worst && this.#shownAmong(this.#found.worst);
    const longest = (worst?.members.length ? worst : this.matches)?.longest() ?? -1;
    this.goTo(longest);
    if (longest >= 0 && this.trackOf(longest)?.kind === 'gaps') this.focus();
  }
}
