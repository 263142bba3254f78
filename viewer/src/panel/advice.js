// The advice, each piece with its evidence, its fix and a way to the timeline or the kernel's source.

import { element, link } from '#viewer/dom.js';
import { formatDuration } from '#viewer/units.js';

/** @import { Advice } from '#viewer/data/format.js' */
/** @import { State } from '#viewer/state.js' */

/**
 * @param {State} state
 * @param {Advice[]} advice
 */
export function adviceView(state, advice) {
  if (advice.length === 0)
    return [element('p', { className: 'aside' }, 'No advice: nothing in this run stands out.')];
  return advice.map((piece) => advicePiece(state, piece));
}

/**
 * @param {State} state
 * @param {Advice} advice
 */
export function advicePiece(state, { rule, message, evidence, fix, stakeNs, target, spot }) {
  const links = [
    spot && link(() => state.open({ ...spot }), spot.line ? `Line ${spot.line}` : 'Kernel'),
    target && link(() => state.jump(target), 'Show'),
  ];
  return element(
    'article',
    { className: 'advice' },
    element(
      'div',
      { className: 'stake' },
      stakeNs > 0 && element('b', { title: 'About how much the fix could save' }, formatDuration(stakeNs)),
      element('code', {}, rule),
    ),
    element(
      'div',
      {},
      element('h3', {}, ...withCode(message), ...links),
      element('ul', {}, ...evidence.map((line) => element('li', {}, ...withCode(line)))),
      element('p', {}, element('b', {}, 'Fix '), ...withCode(fix)),
    ),
  );
}

/**
 * Sets what stands between backticks as code.
 * @param {string} sentence
 */
export function withCode(sentence) {
  return sentence.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? element('code', {}, piece) : piece));
}
