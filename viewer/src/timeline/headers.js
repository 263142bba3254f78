// The names of groups and lanes, beside the canvas. Only those on screen are in the document.

import { element, fill, part, swatch } from '#viewer/dom.js';
import { ALL_RUNS, runNoun } from '#viewer/state.js';
import { formatBytes } from '#viewer/units.js';

/** @import { Track } from '#viewer/data/load.js' */
/** @import { State } from '#viewer/state.js' */
/** @import { Band } from '#viewer/timeline/layout.js' */

export class Headers {
  #container = part('headers');
  /** @type {Band[]} */
  #shown = [];

  /** @param {State} state */
  constructor(state) {
    this.state = state;
  }

  /**
   * @param {number} top
   * @param {number} bottom
   */
  show(top, bottom) {
    const bands = this.state.layout.bandsBetween(top, bottom);
    if (bands[0] === this.#shown[0] && bands.length === this.#shown.length) return;
    this.#shown = bands;
    const focused = document.activeElement?.id;
    const headers = bands.map((band) => {
      const header = band.track ? trackHeader(band.track) : this.#groupHeader(band.group);
      Object.assign(header.style, { top: `${band.top}px`, height: `${band.height}px` });
      return header;
    });
    fill(this.#container, headers);
    if (focused && !document.activeElement?.id)
      document.getElementById(focused)?.focus({ preventScroll: true });
  }

  /** @param {number} group */
  #groupHeader(group) {
    const { state } = this;
    const { groups, runs } = state.profile.manifest;
    const { title, subtitle, run } = groups[group];
    const showsAll = state.run === ALL_RUNS;
    const fold = element(
      'button',
      {
        id: `group-${group}`,
        className: 'group',
        ariaExpanded: String(!state.folded.has(group)),
        onclick: () => state.fold(group),
      },
      element('span', { className: 'plate' }, element('b', {}, title), element('span', {}, subtitle)),
    );
    const only =
      runs.length > 1 &&
      groups[group - 1]?.run !== run &&
      element(
        'button',
        {
          id: `only-${run}`,
          className: 'link only',
          onclick: () => state.showRun(showsAll ? run : ALL_RUNS),
        },
        showsAll ? `Only this ${runNoun(state)}` : `All ${runNoun(state)}s`,
      );
    return element('div', { className: 'heading' }, fold, only);
  }
}

/** @param {Track} track */
function trackHeader(track) {
  const subtitle = track.kind === 'memory' ? `peak ${formatBytes(track.bytes.peak)}` : track.subtitle;
  const key = track.kind === 'waiting' && [swatch('queued'), 'queued', swatch('submitted'), 'submitted'];
  return element(
    'div',
    { className: `lane ${track.kind}`, title: `${track.title} ${subtitle}`.trim() },
    element('b', {}, track.title),
    element('span', {}, ...(key || [subtitle])),
  );
}
