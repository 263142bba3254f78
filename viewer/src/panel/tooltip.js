// The card that follows the pointer.

import { fill, part } from '#viewer/dom.js';
import { fieldList, mainFields, sliceHeading, stageBar } from '#viewer/panel/describe.js';

/** @import { Field } from '#viewer/data/format.js' */
/** @import { State } from '#viewer/state.js' */

const MAX_TEXT_FIELDS = 5;
const OFFSET = 16;

export class Tooltip {
  #card = part('tooltip');
  /** Counts changes of the slice, so that a text which is unpacked too late is not shown. */
  #turn = 0;
  /** @type {{ slice: number, fields: Field[] }} */
  #known = { slice: -1, fields: [] };

  /** @param {State} state */
  constructor(state) {
    this.state = state;
    // Once the view moves, the pointer is over something else.
    let [goal, scrollTop] = [state.viewport.goal, state.scrollTop];
    state.on('picture', () => {
      if (goal === state.viewport.goal && scrollTop === state.scrollTop) return;
      [goal, scrollTop] = [state.viewport.goal, state.scrollTop];
      state.hovered = -1;
      this.hide();
    });
  }

  /**
   * @param {{ slice: number, reading?: Field }} found
   * @param {MouseEvent} at
   */
  async show({ slice, reading }, at) {
    if (slice < 0 && !reading) return this.hide();
    const turn = ++this.#turn;
    if (slice >= 0 && slice !== this.#known.slice) {
      const fields = await this.state.profile.texts.fields(slice);
      if (turn !== this.#turn) return;
      this.#known = { slice, fields: fields.filter(([name, value]) => value && name !== 'stack') };
    }
    const { state } = this;
    const readings = reading ? [reading] : [];
    const fields =
      slice < 0 ? [] : [...mainFields(state, slice), ...this.#known.fields.slice(0, MAX_TEXT_FIELDS)];
    fill(this.#card, [
      slice >= 0 && sliceHeading(state, slice),
      slice >= 0 && stageBar(state, slice),
      fieldList([...fields, ...readings]),
    ]);
    this.#card.hidden = false;
    const { offsetWidth, offsetHeight } = this.#card;
    const left =
      at.clientX + OFFSET + offsetWidth < innerWidth
        ? at.clientX + OFFSET
        : at.clientX - OFFSET - offsetWidth;
    const top = Math.min(at.clientY + OFFSET, innerHeight - offsetHeight - 4);
    this.#card.style.translate = `${Math.max(left, 0)}px ${Math.max(top, 0)}px`;
  }

  hide() {
    this.#turn++;
    this.#card.hidden = true;
  }
}
