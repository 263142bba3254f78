// The keyboard, and the help that lists it.

import { element, fill, part } from '#viewer/dom.js';
import { openKernel, stepKernel, stepLine } from '#viewer/kernel/steps.js';
import { ALL_RUNS } from '#viewer/state.js';
import { ROW_HEIGHT } from '#viewer/timeline/layout.js';
import { MOUSE_ACTIONS } from '#viewer/timeline/pointer.js';

/** @import { State } from '#viewer/state.js' */

/** @typedef {{ keys: string[], help: string, run: (state: State) => void, isGeneral?: boolean }} Binding */

const PAN_SCREENS = 0.15;
const SCROLL_PIXELS = 60;

/** @type {Record<string, Binding[]>} */
const BINDINGS = {
  Move: [
    { keys: ['w', 'F2', '+', '='], help: 'Zoom in', run: (state) => zoom(state, 1.6) },
    { keys: ['s', 'F1', '-'], help: 'Zoom out', run: (state) => zoom(state, 1 / 1.6) },
    {
      keys: ['0', 'F3'],
      help: 'Show the whole run',
      run: (state) => state.zoomTo(state.viewport.whole),
    },
    {
      keys: ['a', 'ArrowLeft'],
      help: 'Pan left',
      run: (state) => state.move((view) => view.pan(-PAN_SCREENS)),
    },
    {
      keys: ['d', 'ArrowRight'],
      help: 'Pan right',
      run: (state) => state.move((view) => view.pan(PAN_SCREENS)),
    },
    { keys: ['ArrowUp'], help: 'Scroll up', run: () => part('lanes').scrollBy(0, -SCROLL_PIXELS) },
    { keys: ['ArrowDown'], help: 'Scroll down', run: () => part('lanes').scrollBy(0, SCROLL_PIXELS) },
    { keys: ['f'], help: 'Zoom to the selection', run: (state) => state.focus() },
  ],
  Select: [
    { keys: ['l', '.'], help: 'Next in the row', run: (state) => stepAlong(state, 1) },
    { keys: ['h', ','], help: 'Previous in the row', run: (state) => stepAlong(state, -1) },
    { keys: ['j'], help: 'Nearest in the row below', run: (state) => stepAcross(state, 1) },
    { keys: ['k'], help: 'Nearest in the row above', run: (state) => stepAcross(state, -1) },
    { keys: ['c'], help: 'From call to command, and back', run: followCall },
    { keys: ['b'], help: 'What the command waited for last', run: followWait },
    { keys: ['m'], help: 'Measure the selection, or the view', run: measureSelection },
    { keys: ['Escape'], help: 'Clear', run: clear },
  ],
  'Find and show': [
    {
      keys: ['/'],
      help: 'Search names, errors and arguments',
      run: () => part('search', HTMLInputElement).select(),
      isGeneral: true,
    },
    { keys: ['n'], help: 'Next match', run: (state) => state.goToNextMatch(1) },
    { keys: ['p', 'N'], help: 'Previous match', run: (state) => state.goToNextMatch(-1) },
    { keys: ['x'], help: 'The view of the selected kernel', run: openKernel },
    { keys: ['o'], help: "Only the selection's rank, or all", run: toggleRun },
    { keys: ['e'], help: 'Arrows on or off', run: toggleArrows },
    { keys: ['t'], help: 'Light or dark', run: (state) => state.theme.toggle(), isGeneral: true },
    {
      keys: ['?'],
      help: 'This help',
      run: () => part('help', HTMLDialogElement).showModal(),
      isGeneral: true,
    },
  ],
};

/** @type {Binding[]} while the view of a kernel is open, only these and the general ones work */
const KERNEL_BINDINGS = [
  { keys: ['j'], help: 'Next line that ran', run: (state) => stepLine(state, 'place', 1) },
  { keys: ['k'], help: 'Previous line that ran', run: (state) => stepLine(state, 'place', -1) },
  { keys: ['n'], help: 'Next line, the costliest first', run: (state) => stepLine(state, 'cost', 1) },
  { keys: ['p', 'N'], help: 'Previous in that order', run: (state) => stepLine(state, 'cost', -1) },
  { keys: [']'], help: 'Next kernel', run: (state) => stepKernel(state, 1) },
  { keys: ['['], help: 'Previous kernel', run: (state) => stepKernel(state, -1) },
  { keys: ['x', 'Escape'], help: 'Back to the timeline', run: (state) => state.open(undefined) },
];

/** @type {Record<string, string>} */
const KEY_CAPS = {
  ArrowLeft: '←',
  ArrowRight: '→',
  ArrowUp: '↑',
  ArrowDown: '↓',
  Escape: 'Esc',
  N: 'Shift N',
};

/**
 * Listens to the keyboard, and to the buttons that stand for a key.
 * @param {State} state
 */
export function bindKeys(state) {
  const bindings = Object.values(BINDINGS).flat();
  const kernelBindings = [...KERNEL_BINDINGS, ...bindings.filter(({ isGeneral }) => isGeneral)];
  const bindingOf = (/** @type {string} */ key) =>
    (state.spot ? kernelBindings : bindings).find(({ keys }) => keys.includes(key));
  addEventListener('keydown', (event) => {
    const isTyping =
      (event.target instanceof HTMLInputElement && !/^F\d$/.test(event.key)) ||
      (event.target instanceof HTMLSelectElement && event.key.startsWith('Arrow'));
    const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
    if (isTyping || isTaken || part('help', HTMLDialogElement).open) return;
    const binding = bindingOf(event.key) ?? bindingOf(event.key.toLowerCase());
    if (!binding) return;
    event.preventDefault();
    binding.run(state);
  });
  for (const button of document.querySelectorAll('button')) {
    const binding = bindingOf(button.dataset.key ?? '');
    if (!binding) continue;
    button.ariaLabel = binding.help;
    button.title = `${binding.help} (${binding.keys[0].toUpperCase()})`;
    button.addEventListener('click', () => binding.run(state));
  }
  writeHelp();
}

function writeHelp() {
  /**
   * @param {string} title
   * @param {(Node | string)[][]} rows what to do, then what it does
   */
  const section = (title, rows) =>
    element(
      'section',
      {},
      element('h3', {}, title),
      element(
        'dl',
        {},
        ...rows.flatMap((row) => [element('dt', {}, ...row.slice(0, -1)), element('dd', {}, row.at(-1))]),
      ),
    );
  const cap = (/** @type {string} */ key) => element('kbd', {}, KEY_CAPS[key] ?? key.toUpperCase());
  const keyboard = Object.entries({ ...BINDINGS, 'In the view of a kernel': KERNEL_BINDINGS }).map(
    ([title, bindings]) =>
      section(
        title,
        bindings.map(({ keys, help }) => [...keys.map(cap), help]),
      ),
  );
  fill(part('bindings'), [section('Mouse', MOUSE_ACTIONS), ...keyboard]);
}

/**
 * Zooms at the pointer, or else at the selection if that is on screen.
 * @param {State} state
 * @param {number} factor
 */
function zoom(state, factor) {
  const [from, to] = state.viewport.goal;
  const [start, end] = state.selected >= 0 ? state.spanOf(state.selected) : [from, to];
  const selection = ((start + end) / 2 - from) / (to - from);
  state.move((viewport) =>
    viewport.zoom(factor, state.pointer ?? (selection > 0 && selection < 1 ? selection : 0.5)),
  );
}

/**
 * @param {State} state
 * @param {1 | -1} direction
 */
function stepAlong(state, direction) {
  if (state.selected < 0) return stepAcross(state, 1);
  const { first, end } = state.profile.slices.rowOf(state.selected);
  state.gesture = 'step';
  state.goTo(Math.min(Math.max(state.selected + direction, first), end - 1));
}

/**
 * Selects in the next row that has something on screen. The time on screen stays as it is.
 * @param {State} state
 * @param {1 | -1} direction
 */
function stepAcross(state, direction) {
  const {
    layout,
    selected,
    profile: { slices },
  } = state;
  const [left, right] = state.viewport.goal;
  const selectedTop = selected >= 0 ? layout.rowTops.get(slices.rowOf(selected)) : undefined;
  const edge = selectedTop ?? (direction > 0 ? state.scrollTop - 1 : state.scrollBottom - ROW_HEIGHT + 1);
  const ahead = [...layout.rowTops].filter(([, top]) => (top - edge) * direction > 0);
  const onScreen = ahead
    .map(([row]) => slices.within(row, [left, right]))
    .filter(({ first, end }) => first < end);
  const row = onScreen.at(direction > 0 ? 0 : -1);
  if (!row) return;
  const [from, to] = selected >= 0 ? state.spanOf(selected) : [left, right];
  state.gesture = 'step';
  state.select(slices.nearest(row, (Math.max(from, left) + Math.min(to, right)) / 2));
  state.changed('reveal');
}

/** @param {State} state */
function followCall(state) {
  const { commands } = state.profile;
  if (state.selected < 0) return;
  const { command } = commands.relativesOf(state.selected);
  state.goTo(command === state.selected ? commands.call[command] : command);
}

/** @param {State} state */
function followWait(state) {
  const { commands } = state.profile;
  const command = state.selected < 0 ? -1 : commands.relativesOf(state.selected).command;
  if (command >= 0) state.goTo(commands.lastAwaitedBy(command));
}

/** @param {State} state */
function toggleRun(state) {
  if (state.run !== ALL_RUNS || state.profile.manifest.runs.length < 2) return state.showRun(ALL_RUNS);
  const [top] = state.layout.bandsBetween(state.scrollTop, state.scrollTop);
  const group = state.selected >= 0 ? state.trackOf(state.selected)?.group : top?.group;
  if (group !== undefined) state.showRun(state.profile.manifest.groups[group].run);
}

/** @param {State} state */
function measureSelection(state) {
  state.measure(state.selected >= 0 ? state.spanOf(state.selected) : state.viewport.goal);
}

/** @param {State} state */
function clear(state) {
  state.select(-1);
  state.search('');
}

/** @param {State} state */
function toggleArrows(state) {
  state.showsArrows = !state.showsArrows;
  state.changed();
}
