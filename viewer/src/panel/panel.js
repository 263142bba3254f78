// The panel under the timeline: its tabs, and the divider that sizes it.

import { element, fill, part } from '#viewer/dom.js';
import { ALL_RUNS, runNoun } from '#viewer/state.js';
import { formatCount } from '#viewer/units.js';
import { adviceView } from '#viewer/panel/advice.js';
import { tableView } from '#viewer/panel/table.js';

/** @import { State } from '#viewer/state.js' */

/** @param {State} state */
export function bindPanel(state) {
  const { advice, tables } = state.profile.manifest;
  const pages = [
    { id: 'advice', title: 'Advice', count: advice.length, view: () => adviceView(state, advice) },
    ...tables.map((table) => ({
      id: table.id,
      title: table.title,
      count: table.rows.length + table.omitted,
      view: () => tableView(state, table),
    })),
  ];
  const tabs = pages.map(({ id, title, count }, index) => {
    /** @param {KeyboardEvent} event */
    const onkeydown = (event) => {
      const step = { ArrowLeft: pages.length - 1, ArrowRight: 1 }[event.key];
      if (!step) return;
      event.preventDefault();
      state.gesture = 'step';
      state.showTab(pages[(index + step) % pages.length].id);
      tabs[(index + step) % pages.length].focus();
    };
    return element(
      'button',
      { role: 'tab', onclick: () => state.showTab(id), onkeydown },
      title,
      element('span', {}, formatCount(count)),
    );
  });
  const scope = element('small', { hidden: true }, `of all ${runNoun(state)}s`);
  state.on('run', () => (scope.hidden = state.run === ALL_RUNS));
  fill(part('tabs'), [...tabs, scope]);

  const report = part('report');
  /** @type {{ view: HTMLElement, left: number, top: number }[]} made when first shown, and kept as they were left */
  const views = [];
  let shown = -1;
  const show = () => {
    const chosen = pages.findIndex(({ id }) => id === state.tab);
    if (chosen === shown) return;
    if (shown >= 0) Object.assign(views[shown], { left: report.scrollLeft, top: report.scrollTop });
    shown = chosen;
    tabs.forEach((tab, index) =>
      Object.assign(tab, { ariaSelected: `${index === chosen}`, tabIndex: index === chosen ? 0 : -1 }),
    );
    const { view, left, top } = (views[chosen] ??= {
      view: element('div', {}, ...pages[chosen].view()),
      left: 0,
      top: 0,
    });
    fill(report, [view]);
    report.scrollTo(left, top);
  };
  state.on('tab', show);
  show();

  // The arrow keys scroll a pane that has the focus, and leave the timeline alone.
  part('panel').addEventListener('keydown', (event) => {
    if (event.key === 'ArrowUp' || event.key === 'ArrowDown') event.stopPropagation();
  });
  bindDivider();
}

function bindDivider() {
  const [divider, panel] = [part('divider'), part('panel')];
  /** @param {number} height */
  const resize = (height) => {
    // This is only a wish. The style sheet shrinks the panel as far as the timeline needs.
    panel.style.height = `${Math.max(height, 0)}px`;
  };
  divider.addEventListener('pointerdown', (event) => {
    event.preventDefault();
    divider.setPointerCapture(event.pointerId);
  });
  divider.addEventListener('pointermove', (event) => {
    if (divider.hasPointerCapture(event.pointerId)) resize(innerHeight - event.clientY);
  });
  divider.addEventListener('keydown', (event) => {
    const step = { ArrowUp: 40, ArrowDown: -40 }[event.key];
    if (!step) return;
    event.preventDefault();
    resize(panel.offsetHeight + step);
  });
}
