// The view of a kernel, which takes the timeline's place: the list of kernels, and the parts of the chosen one.

import { formatShape, targetOfKernel } from '#viewer/data/kernels.js';
import { card, element, fill, link, meter, part, swatch } from '#viewer/dom.js';
import { formatDuration, formatPercent, formatPlural } from '#viewer/units.js';
import { factsCard, figureTiles, utilisationCard } from '#viewer/kernel/figures.js';
import { launchesCard, shapesCard } from '#viewer/kernel/launches.js';
import { rooflineCard } from '#viewer/kernel/roofline.js';
import { sitesCard } from '#viewer/kernel/sites.js';
import { Source } from '#viewer/kernel/source.js';
import { openKernel } from '#viewer/kernel/steps.js';
import { advicePiece, withCode } from '#viewer/panel/advice.js';
import { boundTag } from '#viewer/panel/describe.js';

/** @import { Analysis, Kernel, Spot } from '#viewer/data/kernels.js' */
/** @import { State } from '#viewer/state.js' */

/** @param {State} state */
export function bindKernels(state) {
  const { kernels } = state.profile.manifest;
  const [article, list] = [part('kernel'), part('kernel-list')];
  part('views').hidden = kernels.length === 0;
  list.hidden = kernels.length < 2;
  part('show-timeline').addEventListener('click', () => state.open(undefined));
  part('show-kernels').addEventListener('click', () => state.spot || openKernel(state));

  /** @type {{ kernel: number, shape: number, source?: Source } | undefined} what `article` holds */
  let built;
  const update = () => {
    const { spot } = state;
    const wasOpen = !part('kernels').hidden;
    part('kernels').hidden = !spot;
    // The timeline keeps its layout meanwhile, and so its scroll positions.
    part('run').style.visibility = spot ? 'hidden' : '';
    part('show-timeline').ariaCurrent = spot ? null : 'page';
    part('show-kernels').ariaCurrent = spot ? 'page' : null;
    if (!spot) {
      if (wasOpen && document.activeElement !== part('search')) part('lanes').focus({ preventScroll: true });
      return;
    }
    if (list.childElementCount === 0) fill(list, kernelList(state));
    [...list.children].forEach((entry, index) => (entry.ariaCurrent = index === spot.kernel ? 'page' : null));
    list.children[spot.kernel].scrollIntoView({ block: 'nearest', inline: 'nearest' });
    if (built?.kernel !== spot.kernel || built.shape !== spot.shape) {
      const analysis = kernels[spot.kernel].analyses.at(spot.shape);
      const source = analysis && new Source(state, analysis);
      built = { kernel: spot.kernel, shape: spot.shape, source };
      fill(article, [
        heading(state, spot),
        ...(source ? analysed(state, spot, source) : unanalysed(state, spot)),
      ]);
      article.scrollTop = 0;
    }
    // With the focus in it, the arrow keys scroll the view.
    if (!wasOpen || document.activeElement === document.body) article.focus({ preventScroll: true });
    built.source?.select(spot);
  };
  state.on('spot', update);
  update();
}

/**
 * @param {State} state
 * @param {number} kernel
 */
function colourOf(state, kernel) {
  const colours = targetOfKernel(state.profile, kernel)?.labels?.map(
    (label) => state.theme.labelColours[label],
  );
  return colours?.find((colour) => colour !== 'problem') ?? 'kernel';
}

/** @param {Kernel[]} kernels */
function totalNsOf(kernels) {
  return kernels.reduce((sum, { totalNs }) => sum + totalNs, 0);
}

/** @param {State} state */
function kernelList(state) {
  const { kernels } = state.profile.manifest;
  const allNs = totalNsOf(kernels);
  return kernels.map(({ name, totalNs, count, analyses }, kernel) =>
    element(
      'button',
      { title: name, onclick: () => state.open({ kernel, shape: 0 }) },
      element('b', {}, name),
      allNs > 0 && element('span', {}, formatDuration(totalNs)),
      meter(totalNs / (allNs || 1), colourOf(state, kernel)),
      element(
        'small',
        {},
        analyses.length > 0 ? `${analyses[0].bound}-bound` : formatPlural(count, 'launch'),
      ),
      allNs > 0 && element('small', {}, formatPercent(totalNs / allNs)),
    ),
  );
}

/**
 * @param {State} state
 * @param {Spot} spot
 */
function heading(state, { kernel, shape }) {
  const { kernels, runs } = state.profile.manifest;
  const { name, symbol, count, totalNs, analyses } = kernels[kernel];
  const share = `${formatDuration(totalNs)}, ${formatPercent(totalNs / totalNsOf(kernels))} of the time in kernels`;
  const facts = [formatPlural(count, 'launch'), totalNs > 0 && share, analyses[shape]?.device];
  const target = (analyses.length > 1 && analyses[shape].target) || targetOfKernel(state.profile, kernel);
  const shapes = analyses.map(({ launch, total_ns, slice }, index) =>
    element(
      'button',
      { ariaPressed: `${index === shape}`, onclick: () => state.open({ kernel, shape: index }) },
      runs.length > 1 && slice !== undefined && `${runs[state.trackOf(slice)?.run ?? 0].label}: `,
      `${formatShape(launch)} `,
      element('small', {}, formatDuration(total_ns)),
    ),
  );
  return element(
    'div',
    { className: 'title' },
    element('h2', {}, swatch(colourOf(state, kernel)), name),
    element('small', {}, facts.filter(Boolean).join(' · ')),
    target && link(() => state.jump(target), 'Show on the timeline'),
    symbol !== name && element('details', {}, element('summary', {}, 'Symbol'), element('code', {}, symbol)),
    shapes.length > 1 &&
      element('div', { className: 'shapes', role: 'group', ariaLabel: 'Sizes' }, ...shapes),
  );
}

/**
 * @param {State} state
 * @param {Spot} spot
 * @param {Source} source
 */
function analysed(state, spot, source) {
  const { analysis } = source;
  const { kernels, advice } = state.profile.manifest;
  // The rest of the view is the evidence.
  const own = advice.filter((piece) => piece.spot?.kernel === spot.kernel);
  const pieces = own.map((piece) => advicePiece(state, { ...piece, evidence: [] }));
  const { notAnalysed } = kernels[spot.kernel];
  const notes = [
    ...analysis.notes,
    ...(notAnalysed ? [`Other launches were not analysed: ${notAnalysed}`] : []),
  ];
  return [
    element(
      'p',
      { className: 'verdict' },
      boundTag(analysis),
      element('span', {}, ...withCode(analysis.verdict)),
    ),
    notes.length > 0 &&
      element('ul', { className: 'notes' }, ...notes.map((note) => element('li', {}, ...withCode(note)))),
    figureTiles(analysis),
    element(
      'div',
      { className: 'columns' },
      pieces.length > 0 && element('div', { className: 'changes' }, card('What to change', '', ...pieces)),
      element('div', { className: 'limits' }, rooflineCard(state, analysis), utilisationCard(analysis)),
      element('div', { className: 'code' }, ...source.cards, sitesCard(state, analysis)),
      element(
        'div',
        { className: 'rest' },
        factsCard(state, analysis),
        launchesCard(state, spot, colourOf(state, spot.kernel)),
      ),
    ),
    modelRemark(analysis),
  ];
}

/** @param {Analysis} analysis */
function modelRemark({ model }) {
  return element(
    'p',
    { className: 'remark' },
    'The times and the peaks were measured on the device, and the bytes and operations were counted on the simulator. ',
    `The shares of lines, the times at stake and the load on each part come from a model of a ${model.toUpperCase()}.`,
  );
}

/**
 * @param {State} state
 * @param {Spot} spot
 */
function unanalysed(state, spot) {
  const { kernels } = state.profile.manifest;
  const { notAnalysed } = kernels[spot.kernel];
  const reason =
    notAnalysed ??
    'To see what limits this kernel, and the cost of each of its lines, run the program under `clscope profile --explain`.';
  return [
    element(
      'p',
      { className: 'verdict' },
      element('span', { className: 'bound' }, 'not analysed'),
      element('span', {}, ...withCode(reason)),
    ),
    element(
      'div',
      { className: 'rest' },
      launchesCard(state, spot, colourOf(state, spot.kernel)),
      shapesCard(kernels[spot.kernel]),
    ),
  ];
}
