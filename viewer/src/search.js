// The search box, and the count of matches beside it.

import { part } from '#viewer/dom.js';
import { formatCount } from '#viewer/units.js';

/** @import { State } from '#viewer/state.js' */

export class Search {
  #input = part('search', HTMLInputElement);
  /** Settles when the matches are those of the text in the box. */
  #done = Promise.resolve();

  /** @param {State} state */
  constructor(state) {
    this.state = state;
    const lanes = part('lanes');
    this.#input.addEventListener('input', () => {
      state.gesture = 'type';
      state.open(undefined);
      this.#done = state.search(this.#input.value);
    });
    this.#input.addEventListener('keydown', (event) => {
      if (event.isComposing) return;
      if (event.key === 'Enter') this.#enter(event);
      if (event.key !== 'Escape') return;
      state.search('');
      (state.spot ? part('kernel') : lanes).focus();
    });
    lanes.addEventListener('keydown', (event) => {
      if (event.key === 'Enter' && event.target === lanes) state.goToNextMatch(event.shiftKey ? -1 : 1);
    });
    state.on('selection', () => this.#showCount());
    state.on('matches', () => {
      if (this.#input.value !== state.query) this.#input.value = state.query;
      this.#showCount();
    });
  }

  /**
   * Goes to a match, and hands the keys to the timeline. Without a match they stay in the box, to correct the text.
   * @param {KeyboardEvent} event
   */
  async #enter({ shiftKey }) {
    this.state.open(undefined);
    part('lanes').focus();
    await this.#done;
    if (this.state.matches?.members.length === 0) this.#input.focus();
    else this.state.goToNextMatch(shiftKey ? -1 : 1);
  }

  #showCount() {
    const { matches, selected, isSearching } = this.state;
    const count = matches?.members.length ?? 0;
    const position = matches && selected >= 0 ? matches.position(selected) : 0;
    const among =
      position > 0 ? `${formatCount(position)} of ${formatCount(count)}` : `${formatCount(count)} found`;
    part('matches').textContent = isSearching ? 'searching…' : matches ? among : '';
  }
}
