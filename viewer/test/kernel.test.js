// The view of a kernel, on recordings of kernels.c with and without `--explain`, and on a stored one of a GPU.

import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, afterEach, describe, it } from 'node:test';

import { launchBrowser, TimelinePage } from './browser.js';
import { assertNear, clscope, compile, folder, MARKUP, repository } from './recording.js';

/** @import { Analysis } from '../src/data/kernels.js' */

compile('kernels');
copyFileSync(new URL('kernels.cl', import.meta.url), join(folder, 'sums.cl'));
clscope(['profile', '--explain', '-o', 'explained.clscope', './kernels', 'sums.cl']);
clscope(['profile', '-o', 'plain.clscope', './kernels', 'sums.cl']);
clscope(['view', '-o', 'gpu.html', join(repository, 'crates/cli/tests/stored/recording-explained')]);

/** @type {{ name: string, analysis: Analysis }[]} */
const kernels = JSON.parse(clscope(['report', '--json', 'explained.clscope'])).kernels;
const columns = /** @type {Analysis} */ (kernels.find(({ name }) => name === 'columns')?.analysis);

const browser = await launchBrowser();
const tab = await TimelinePage.create(browser);
const { page } = tab;
const open = (name = 'explained', fragment = '') => tab.open(join(folder, `${name}.html`), fragment);
const card = (/** @type {string} */ name) => page.getByRole('region', { name, exact: true });
const title = () => page.locator('#kernel h2').innerText();
const selectedLine = () => page.locator('.source tr[aria-current] .number').innerText();

describe('the view of a kernel', () => {
  afterEach(() => assert.deepEqual(tab.complaints.splice(0), []));
  after(() => browser.close());

  it("shows the file's own lines as text, with their counts and accesses", async () => {
    await open('explained', '#kernel=columns');
    const lines = readFileSync(join(folder, 'sums.cl'), 'utf8').split('\n').slice(2, 11);
    assert.ok(lines.join().includes(MARKUP));
    assert.deepEqual(await page.locator('.source td.text').allTextContents(), lines);
    assert.equal(await page.locator('img').count(), 0);

    const row = page.locator('.source tr', { hasText: 'sum +=' });
    assert.equal((await row.locator('mark').allTextContents()).join(''), 'matrix[row * 512 + column]');
    const counts =
      columns.launch.global[0] === 512 ? ['262 k', '1.00 MiB', '262 k'] : ['131 k', '512 KiB', '131 k'];
    assert.deepEqual(await row.locator('.count').allInnerTexts(), counts);
    await row.click();
    assert.match(await page.locator('.notes.selected').innerText(), /global read matrix\[.*stride 2,?048 B/s);
  });

  it('puts the kernel on the roofline where its figures say', async () => {
    await open('explained', '#kernel=columns');
    const [dot, roof] = await page.locator('.roofline').evaluate((plot) => {
      const numbers = (/** @type {string} */ selector, /** @type {string[]} */ ...names) =>
        names.flatMap((name) =>
          `${plot.querySelector(selector)?.getAttribute(name)}`.split(/[ ,]/).map(Number),
        );
      return [numbers('circle.own', 'cx', 'cy'), numbers('.roof', 'points')];
    });
    const [oneX, tenX] = await Promise.all(
      ['1', '10'].map((text) =>
        page.locator(`.roofline text[text-anchor=middle]:text-is("${text}")`).getAttribute('x'),
      ),
    ).then((places) => places.map(Number));
    const intensityAt = (/** @type {number} */ x) => 10 ** ((x - oneX) / (tenX - oneX));
    const [footX, footY, ridgeX, ridgeY] = roof;
    const { peaks } = columns;
    assertNear(intensityAt(dot[0]), 0.25);
    assertNear(intensityAt(ridgeX), peaks.flops_per_second / peaks.bytes_per_second);
    // Along the slope, the rate grows by as many decades as the intensity does.
    const decadeY = (ridgeY - footY) / ((ridgeX - footX) / (tenX - oneX));
    assertNear(peaks.flops_per_second * 10 ** ((dot[1] - ridgeY) / decadeY), columns.flops_per_second);
  });

  it('opens from the table and from a launch, at the size of that launch, and leads back', async () => {
    await open();
    await page.getByRole('tab', { name: 'Kernels' }).click();
    await page.locator('#report tr', { hasText: 'Rows<float>' }).locator('.opens button').click();
    assert.equal(await title(), 'Rows<float>');
    assert.ok(await page.locator('#lanes').isHidden());
    await page.getByRole('button', { name: 'Show on the timeline' }).click();
    await tab.details('Rows<float>');
    assert.match(await tab.matches(), / of 4$/);

    await tab.find(`kernel:columns ${columns.launch.global[0]} in groups of 64`);
    assert.equal(await tab.matches(), '1 of 4');
    await page.locator('#details').getByRole('button', { name: 'Explain' }).click();
    assert.equal(await title(), 'columns');
    await card('The launch that was counted').getByRole('button').click();
    assert.equal((await tab.details('columns'))['global size'], `${columns.launch.global[0]}`);
  });

  it('advice leads to its line, where the faulty access stands out with its wasted turns', async () => {
    await open('gpu');
    await page.locator('.advice', { hasText: 'bank-conflict' }).getByRole('button', { name: 'Line' }).click();
    assert.deepEqual([await title(), await selectedLine()], ['smooth', '25']);
    const marked = await page.locator('.source tr[aria-current] mark.faulty').allTextContents();
    assert.equal(marked.join(''), 'tile[i][k]');
    const cells = page.locator('.notes.selected .site.faulty .cells');
    assert.deepEqual([await cells.locator('i').count(), await cells.locator('.wasted').count()], [8, 7]);

    await card('Accesses and branches').locator('tr', { hasText: '32-way' }).click();
    assert.equal(await selectedLine(), '27');
    await tab.go(-2);
    assert.ok(await page.locator('#kernels').isHidden());
  });

  it('a launch opens the analysis of its own size, and a kernel without arithmetic is a line', async () => {
    await open('gpu');
    await tab.find('kernel:brighten 2097152 in groups of 256');
    await tab.press('x');
    assert.match(await page.locator('.shapes [aria-pressed=true]').innerText(), /^2097152 /);
    assert.match(await card('Roofline').innerText(), /double 30\.7 Tflop\/s/);
    await page.locator('#kernel-list').getByRole('button', { name: 'rotate_image' }).click();
    const own = await page
      .locator('.roofline :not(text).own')
      .evaluateAll((all) => all.map((one) => one.tagName));
    assert.deepEqual(own, ['polyline']);
  });

  it('is worked by keys alone, and kept in the address', async () => {
    await open();
    await tab.find('columns');
    const view = await tab.shown();
    await tab.press('x', 'n');
    assert.deepEqual([await title(), await selectedLine()], ['columns', '9']);
    const fragment = await page.evaluate(() => location.hash);
    await tab.press('w', 'Escape');
    assert.deepEqual(await tab.shown(), view);
    assert.ok(await page.locator('#kernels').isHidden());
    await tab.go(-1);
    assert.equal(await selectedLine(), '9');

    await open('explained', fragment);
    await tab.press('j');
    assert.deepEqual([await title(), await selectedLine()], ['columns', '10']);
    await tab.press(kernels[0].name === 'columns' ? ']' : '[');
    assert.equal(await title(), 'Rows<float>');
  });

  it('a C++ kernel is found by either name, and its symbol can be read', async () => {
    await open('plain');
    for (const name of ['kernel:Rows<', 'kernel:_ZTS4Rows']) {
      await tab.find(name);
      assert.equal((await tab.details('Rows<float>')).symbol, '_ZTS4RowsIfE');
    }
    await open('plain', '#kernel=_ZTS4RowsIfE');
    await page.getByText('Symbol').click();
    assert.equal(await page.locator('#kernel details code').innerText(), '_ZTS4RowsIfE');
  });

  it('ignores a kernel, size, file or line that the page lacks', async () => {
    await open('explained', `#kernel=${encodeURIComponent(MARKUP)}`);
    assert.ok(await page.locator('#kernels').isHidden());
    await open('explained', '#kernel=columns&shape=9&file=other.cl&line=9');
    assert.deepEqual([await title(), await page.locator('tr[aria-current]').count()], ['columns', 0]);
  });

  it('gives only the figures of lines whose text is not known', async () => {
    const whole = readFileSync(join(folder, 'explained.html'), 'utf8');
    writeFileSync(join(folder, 'textless.html'), whole.replace(/("line":\d+,"text":")(\\.|[^"\\])*/g, '$1'));
    await open('textless', '#kernel=columns');
    assert.equal(await card('Source').count(), 0);
    assert.match(await card('Other lines').locator('tbody tr').first().innerText(), /^sums\.cl:9\t/);
  });

  it('fits a narrow window', async () => {
    await page.setViewportSize({ width: 520, height: 800 });
    await open('explained', '#kernel=columns&line=9');
    assert.ok(await page.locator('#kernel').evaluate((view) => view.scrollWidth <= view.clientWidth));
    assert.ok((await tab.box('.notes.selected')).bottom < 800);
    await page.setViewportSize({ width: 1440, height: 900 });
  });

  it('says how long a call spent on saving a launch', async () => {
    await open();
    await tab.find('clEnqueueNDRangeKernel');
    assert.match((await tab.details('clEnqueueNDRangeKernel'))['saving launches'], /for --explain$/);
    assert.match(await page.locator('#split').innerText(), /not counting .* saving launches/);
  });

  it('without an analysis gives the launches and their sizes, and says how to get one', async () => {
    await open('plain', '#kernel=columns');
    assert.match(await page.locator('.verdict').innerText(), /clscope profile --explain/);
    const sizes = await card('Sizes').locator('tbody tr').allInnerTexts();
    assert.deepEqual(sizes.map((row) => row.split('\t').slice(0, 2)).sort(), [
      ['256 in groups of 64', '4'],
      ['512 in groups of 64', '4'],
    ]);
    const [, longest] = / to (\S+ \S+)/.exec(await card('Launches').locator('h3').innerText()) ?? [];
    await card('Launches').getByRole('button').click();
    assert.equal((await tab.details('columns')).duration, longest);
  });
});
