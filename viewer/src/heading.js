// The top of the page: what was run, where its time went, and what is missing.

import { dividedBar, element, fill, part, swatch } from '#viewer/dom.js';
import { ALL_RUNS, runNoun } from '#viewer/state.js';
import { formatDuration, formatPercent, formatPlural } from '#viewer/units.js';

/** @import { State } from '#viewer/state.js' */

/** @type {Record<string, { colour: string, meaning: string }>} */
const SPLIT_PARTS = {
  build: { colour: 'build', meaning: 'A thread was building a program' },
  transfer: { colour: 'write', meaning: 'A transfer was running' },
  kernel: { colour: 'kernel', meaning: 'A kernel was running' },
  waiting: { colour: 'wait', meaning: 'A thread was blocked while nothing ran' },
  idle: { colour: 'idle', meaning: 'The program was doing something else' },
};

/** @param {State} state */
export function bindHeading(state) {
  const { title, summary, notes, runs } = state.profile.manifest;
  part('title').textContent = part('title').title = title;
  part('summary').textContent = part('summary').title = summary.join(' · ');
  fill(
    part('notes'),
    notes.map((note) => element('li', {}, note)),
  );

  const chooser = part('runs', HTMLSelectElement);
  const noun = runNoun(state);
  chooser.hidden = runs.length < 2;
  chooser.ariaLabel = chooser.title = `Show all ${noun}s, or only one`;
  fill(chooser, [
    new Option(`All ${formatPlural(runs.length, noun)}`, `${ALL_RUNS}`),
    ...runs.map(({ label }, run) => new Option(`Only ${label}`, `${run}`)),
  ]);
  chooser.addEventListener('change', () => state.showRun(Number(chooser.value)));
  state.on('run', () => {
    chooser.value = `${state.run}`;
    writeSplit(state);
  });
  writeSplit(state);
}

/** @param {State} state */
function writeSplit(state) {
  const { manifest } = state.profile;
  const { split } = manifest.runs[state.run] ?? manifest;
  const isMean = state.run === ALL_RUNS && manifest.runs.length > 1;
  const wall = split.reduce((sum, [, ns]) => sum + ns, 0);
  const shares = split.map(([name, ns]) => {
    const { colour, meaning } = SPLIT_PARTS[name];
    return { name, colour, amount: ns, title: `${meaning}: ${formatDuration(ns)}` };
  });
  const key = shares.map(({ name, colour, amount, title }) =>
    element(
      'span',
      { title },
      swatch(colour),
      `${name} `,
      element('b', {}, formatDuration(amount)),
      element('small', {}, ` ${formatPercent(amount / (wall || 1))}`),
    ),
  );
  // The timeline is longer than the wall time by these.
  const runs = isMean ? manifest.runs : [manifest.runs[state.run] ?? manifest.runs[0]];
  for (const [name, field] of /** @type {const} */ ([
    ['paused', 'pauses'],
    ['saving launches for --explain', 'savings'],
  ])) {
    const ns =
      runs.flatMap((run) => run[field]).reduce((sum, [from, to]) => sum + to - from, 0) / runs.length;
    if (ns > 0) key.push(element('small', {}, `not counting ${formatDuration(ns)} ${name} (shaded)`));
  }
  fill(part('wall'), [isMean ? 'Mean wall time ' : 'Wall time ', element('b', {}, formatDuration(wall))]);
  part('wall').title = isMean ? `The mean of ${formatPlural(manifest.runs.length, runNoun(state))}` : '';
  fill(part('parts'), [dividedBar(shares), element('div', { className: 'key' }, ...key)]);
}
