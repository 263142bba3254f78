// How large the timeline page is, how soon it opens and how long a frame takes, on real recordings.
//
//   node bench/viewer_speed/main.js [--clscope PATH] [--commands N] [--scale DEVICE_PIXEL_RATIO]
//
// Each recording is made by bench/callbench.c. Chromium draws without a GPU, in a window of 1920 x 1080.
// A frame's time includes rasterising it. The first row, with 1,000 commands, is the yardstick.

import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

import { launchBrowser, TimelinePage } from '../../viewer/test/browser.js';

/** @import { Browser } from 'playwright-core' */

const TARGETS = { 'page MB': 30, 'open s': 3, 'frame ms': 16 };
const OPENINGS = 3;
/** From the whole run down to nanoseconds. */
const ZOOM_LEVELS = 40;
const FRAMES_PER_LEVEL = 9;

const { values: options } = parseArgs({
  options: {
    clscope: { type: 'string', default: 'target/release/clscope' },
    commands: { type: 'string', default: '1000000' },
    scale: { type: 'string', default: '1' },
  },
});
const clscope = resolve(options.clscope);
const commands = Number(options.commands);
const cases = [
  { mode: 'launch', commands: 1000, threads: 1 },
  { mode: 'launch', commands, threads: 1 },
  { mode: 'launch', commands, threads: 8 },
  { mode: 'event', commands, threads: 1 },
];

/** @param {number[]} values */
function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

/** @param {() => unknown} work */
async function seconds(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/**
 * Runs in the page. Pans at each zoom level, and gives the times of the frames at each.
 * @param {[number, number]} counts of levels, and of frames at each
 */
async function timeFrames([levels, frames]) {
  const canvas = /** @type {HTMLCanvasElement} */ (document.getElementById('canvas'));
  const request = requestAnimationFrame;
  /** @param {string} key */
  const frameAfter = (key) =>
    new Promise((done) => {
      window.requestAnimationFrame = (draw) =>
        request((now) => {
          const start = performance.now();
          draw(now);
          canvas.getContext('2d')?.getImageData(0, 0, 1, 1);
          done(performance.now() - start);
        });
      dispatchEvent(new KeyboardEvent('keydown', { key }));
    });
  const times = [];
  for (let level = 0; level < levels; level++) {
    const atLevel = [];
    for (let frame = 0; frame < frames; frame++) atLevel.push(await frameAfter(frame % 2 ? 'a' : 'd'));
    times.push(atLevel);
    await frameAfter('w');
  }
  return times;
}

/**
 * @param {Browser} browser
 * @param {string} path
 */
async function measurePage(browser, path) {
  const openings = [];
  /** @type {number[][]} */
  let frames = [];
  for (let opening = 1; opening <= OPENINGS; opening++) {
    const viewport = { width: 1920, height: 1080 };
    const tab = await TimelinePage.create(browser, { viewport, deviceScaleFactor: Number(options.scale) });
    openings.push(await seconds(() => tab.open(path)));
    if (opening === OPENINGS) {
      frames = await tab.page.evaluate(
        timeFrames,
        /** @type {[number, number]} */ ([ZOOM_LEVELS, FRAMES_PER_LEVEL]),
      );
    }
    if (tab.complaints.length > 0) throw new Error(tab.complaints.join('\n'));
    await tab.page.close();
  }
  return {
    'page MB': statSync(path).size / 1e6,
    'open s': median(openings),
    'frame ms': Math.max(...frames.map(median)),
  };
}

const folder = mkdtempSync(join(tmpdir(), 'viewer-speed-'));
/** @param {string[]} words */
const run = (...words) => execFileSync(words[0], words.slice(1), { cwd: folder, stdio: 'pipe' });
const browser = await launchBrowser();
try {
  run(
    'cc',
    '-O2',
    '-pthread',
    fileURLToPath(new URL('../callbench.c', import.meta.url)),
    '-lOpenCL',
    '-o',
    'callbench',
  );
  /** @type {{ name: string, viewing: number, figures: typeof TARGETS }[]} */
  const results = [];
  for (const { mode, commands, threads } of cases) {
    const program = ['./callbench', mode, `${Math.ceil(commands / threads)}`, `${threads}`];
    run(clscope, 'profile', '--force', '--no-html', '-o', 'run.clscope', ...program);
    const viewing = await seconds(() => run(clscope, 'view', '--no-open', 'run.clscope'));
    results.push({
      name: program.slice(1).join(' '),
      viewing,
      figures: await measurePage(browser, join(folder, 'run.html')),
    });
  }

  console.log(
    [
      'callbench'.padEnd(20),
      'view s'.padStart(6),
      ...Object.keys(TARGETS).map((name) => name.padStart(18)),
    ].join(''),
  );
  for (const { name, viewing, figures } of results) {
    const cells = Object.entries(TARGETS).map(([figure, target]) => {
      const [value, yardstick] = [figures, results[0].figures].map(
        (all) => all[/** @type {keyof TARGETS} */ (figure)],
      );
      if (value >= target) process.exitCode = 1;
      return `${value >= target ? '!' : ''}${value.toFixed(2)} (${(value / yardstick).toFixed(1)}x)`.padStart(
        18,
      );
    });
    console.log([name.padEnd(20), viewing.toFixed(2).padStart(6), ...cells].join(''));
  }
  console.log(
    ['target'.padEnd(26), ...Object.values(TARGETS).map((target) => `< ${target}`.padStart(18))].join(''),
  );
  console.log(
    'A frame is the median at the slowest zoom level. Ratios are to the first row; ! marks a miss.',
  );
} finally {
  await browser.close();
  rmSync(folder, { recursive: true });
}
