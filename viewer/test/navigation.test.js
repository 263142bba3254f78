// Getting around the page: from advice and tables, by the address and by keys, and among several ranks.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, afterEach, describe, it } from 'node:test';

import { launchBrowser, TimelinePage } from './browser.js';
import { assertNear, clscope, compile, folder, MARKUP, nanoseconds } from './recording.js';

const WIDE = { width: 1440, height: 900 };

compile('sample');
clscope(['profile', '-o', 'sample.clscope', './sample', 'long-argument '.repeat(40)]);
// Rank 1 idles the most, so the advice has its figures. Rank 2 starts last.
for (const [rank, ms] of Object.entries(['30', '150', '30'])) {
  clscope(['profile', '-o', 'job-%r.clscope', './sample', 'slow', ms], { OMPI_COMM_WORLD_RANK: rank });
}
clscope(['view', '-o', 'job.html', 'job-0.clscope', 'job-1.clscope', 'job-2.clscope']);

const browser = await launchBrowser();
const tab = await TimelinePage.create(browser);
const { page } = tab;
const open = (name = 'sample', fragment = '') => tab.open(join(folder, `${name}.html`), fragment);
const show = (/** @type {string} */ rule) =>
  page.locator('.advice', { hasText: rule }).getByRole('button', { name: 'Show' }).click();
const query = () => page.locator('#search').inputValue();

/** All that a link should bring back. */
async function spot() {
  const { from, to } = await tab.shown();
  // The details of a slice are unpacked in the background.
  await page.locator('#details:not([aria-busy])').waitFor();
  const texts = ['#details h2', '#matches', '#wall', '[role=tab][aria-selected=true]', '#headers'];
  return {
    view: [from, to].map(Math.round),
    query: await query(),
    top: await tab.scrollTop('#lanes'),
    texts: await Promise.all(texts.map((selector) => page.locator(selector).textContent())),
  };
}

describe('getting around the page', () => {
  afterEach(async () => {
    await page.setViewportSize(WIDE);
    assert.deepEqual(tab.complaints.splice(0), []);
  });
  after(() => browser.close());

  it('Show marks every instance, and goes to the longest', async () => {
    await open('job-1');
    const [, count] = /(\d+) transfers/.exec(await page.locator('#report').innerText()) ?? [];
    assert.equal(count, '299');
    await show('small-transfers');
    const { start, end } = await tab.details('WriteBuffer');
    assert.match(await tab.matches(), / of 299$/);

    const [head, ...rows] = clscope(['export', '--format', 'csv', '-o', '-', 'job-1.clscope'])
      .split('\n')
      .map((row) => row.split(','));
    const writes = rows.filter((row) => row.includes('write'));
    const durations = writes.slice(1).map((row) => Number(row[head.indexOf('duration_ns')]));
    assert.equal(nanoseconds(end) - nanoseconds(start), Math.max(...durations));
  });

  it('device-idle goes to the longest nap and not to the build, in the rank that it is about', async () => {
    await open('job');
    assert.match(await page.locator('.advice', { hasText: 'device-idle' }).innerText(), /in rank 1/);
    await show('device-idle');
    assert.match((await tab.details('device idle')).lane, /^idle, rank 1/);
    assert.match(await page.locator('#details').innerText(), /long nap/);
    assert.doesNotMatch(await page.locator('#details').innerText(), /clBuildProgram/);
  });

  it('advice that several ranks share lands in the one that it names', async () => {
    await open('job');
    const text = await page.locator('.advice', { hasText: 'small-transfers' }).innerText();
    await show('small-transfers');
    assert.ok((await tab.details('WriteBuffer')).lane.includes(/in (rank \d)/.exec(text)?.[1] ?? '?'));
    assert.match(await tab.matches(), / of 897$/);
  });

  it('a link opens on the same spot, and Back and Forward go through the spots', async () => {
    await open('job');
    const spots = [await spot()];
    for (const act of [
      () => show('small-transfers'),
      () => tab.press('c'),
      () => page.getByRole('tab', { name: 'Calls' }).click(),
      () => tab.press('s', 's', 'd'),
      () => page.locator('#runs').selectOption('Only rank 2'),
      () => page.locator('.group').first().click(),
      () => tab.press('m'),
    ]) {
      await act();
      spots.push(await spot());
    }
    for (const expected of spots.slice(0, -1).reverse()) {
      await tab.go(-1);
      assert.deepEqual(await spot(), expected);
    }
    const fragments = [];
    for (const expected of spots.slice(1)) {
      await tab.go(1);
      assert.deepEqual(await spot(), expected);
      fragments.push(await page.evaluate(() => location.hash));
    }
    for (const step of [3, 6]) {
      await open('job', fragments[step]);
      assert.deepEqual(await spot(), spots[step + 1]);
    }
  });

  it('an address that does not fit the page is ignored, and its search stays text', async () => {
    await open();
    const { view, texts } = await spot();
    const nonsense = 'view=9-1&select=99999999&measure=x&tab=constructor&only=rank+7&fold=-1.99&top=NaN&%ff';
    await open('sample', `#${nonsense}`);
    assert.deepEqual(await spot(), { view, query: '', top: 0, texts });
    await open('sample', `#search=${encodeURIComponent(MARKUP)}`);
    assert.deepEqual([await query(), await tab.matches()], [MARKUP, '1 found']);
    assert.equal(await page.locator('img').count(), 0);
  });

  it('going from a kernel to its call and back shows both of its edges', async () => {
    await open();
    await tab.find('spin');
    const { start, end } = await tab.details('spin');
    for (const keys of [
      ['f', 'c', 'c'],
      ['c', 'f', 'w', 'w', 'j', 'k', 'c'],
      ['f', 'w', 'w', 'w', 'c', 'c'],
    ]) {
      await tab.find('spin');
      await tab.press(...keys);
      const { from, to } = await tab.shown();
      assert.ok(from <= nanoseconds(start) && nanoseconds(end) <= to, keys.join());
    }
  });

  it('J, K and L select what is on screen, and leave the view alone', async () => {
    await open();
    await tab.find('spin');
    await tab.press('f');
    const view = await tab.shown();
    for (const key of ['j', 'k', 'l']) {
      await tab.press('Escape', key);
      assert.match(page.url(), /select=\d/);
      assert.deepEqual(await tab.shown(), view);
    }
  });

  it('a long command leaves room for the search, the counts and the device', async () => {
    await open();
    await tab.find('spin');
    for (const width of [1440, 1280, 800]) {
      await page.setViewportSize({ width, height: 700 });
      assert.ok((await tab.box('#search')).width > 150);
      assert.ok((await tab.box('#title')).width > 90);
      assert.ok((await tab.box('button[data-key="?"]')).right <= width);
      assert.ok(await page.locator('#summary').evaluate((text) => text.scrollWidth <= text.clientWidth));
    }
  });

  it('an enlarged panel gives way when the window shrinks, and comes back', async () => {
    await open();
    const divider = await tab.box('#divider');
    await tab.drag([500, divider.y + 3], [500, 10]);
    const large = await tab.box('#panel');
    assert.ok(large.height > 500);
    await page.setViewportSize({ width: 1440, height: 500 });
    assert.ok((await tab.box('#lanes')).height > 100);
    assert.ok((await tab.box('#panel')).bottom <= 500);
    await page.setViewportSize(WIDE);
    assert.deepEqual(await tab.box('#panel'), large);
  });

  it('each tab has its own scroll position', async () => {
    await page.setViewportSize({ width: 1440, height: 500 });
    await open('job');
    const tabNamed = (/** @type {string} */ name) => page.getByRole('tab', { name }).click();
    await page.locator('#report').evaluate((report) => report.scrollTo(0, 40));
    await tabNamed('Calls');
    assert.equal(await tab.scrollTop('#report'), 0);
    await page.locator('#report').evaluate((report) => report.scrollTo(0, 90));
    await tabNamed('Advice');
    assert.equal(await tab.scrollTop('#report'), 40);
    await tabNamed('Calls');
    assert.equal(await tab.scrollTop('#report'), 90);
  });

  it("arrows pass under the device's name", async () => {
    await open('job-1');
    await tab.find('spin');
    await tab.press('p', 'p');
    // This launch starts right after its call, so its arrow runs straight down. This view puts it at the name.
    const name = page.locator('#group-1').getByText('device#1');
    await tab.settle();
    const [words, lanes] = [await name.boundingBox(), await tab.box('#canvas')];
    assert.ok(words);
    const length = 20e6;
    const before = ((Math.max(words.x, lanes.x) + 40 - lanes.x) / lanes.width) * length;
    const from = Math.round(nanoseconds((await tab.details('spin')).start) - before);
    await open('job-1', `#view=${from}-${from + length}`);
    const canvas = () => page.locator('#canvas').screenshot();
    const [nameWithArrows, withArrows] = [await name.screenshot(), await canvas()];
    await tab.press('e');
    assert.notDeepEqual(await canvas(), withArrows);
    assert.ok(nameWithArrows.equals(await name.screenshot()));
  });

  it('failed and error find the failures, and after Enter the keys work the timeline', async () => {
    await open();
    for (const word of ['failed', 'Errors']) {
      await tab.find(word);
      await tab.details('CL_INVALID_WORK_GROUP_SIZE');
    }
    await tab.find('spin');
    await tab.press('n', 'Enter');
    const before = await tab.shown();
    await tab.press('w');
    assert.deepEqual([await query(), await tab.matches()], ['spin', '3 of 5']);
    assert.ok((await tab.shown()).length < before.length);

    await page.locator('#search').fill('no such thing');
    await tab.press('Enter');
    await page.locator('.search:has(:focus)', { hasText: '0 found' }).waitFor();
  });

  it('the text that a row or advice puts in the box finds the same when it is typed', async () => {
    await open('job');
    for (const name of ['Advice', 'Ranks', 'Kernels', 'Transfers', 'Ranges', 'Calls', 'Queues', 'Contexts']) {
      await page.getByRole('tab', { name }).click();
      await page
        .locator('#report .leads, #report h3 button')
        .first()
        .click({ position: { x: 9, y: 9 } });
      const [text, count] = [await query(), (await tab.matches()).split(' of ')[1]];
      await tab.find(text);
      assert.equal(await tab.matches(), `1 of ${count}`, text);
    }
    // One range's name holds the other's, so a plain search finds both.
    await tab.find('range:nap');
    assert.equal(await tab.matches(), '1 of 9');
    await tab.find('range:na');
    assert.equal(await tab.matches(), '1 of 12');
  });

  it('the wall time says when it is a mean, and one rank can be shown alone', async () => {
    await open('job');
    assert.match(await page.locator('#wall').innerText(), /^Mean wall time/);
    await tab.find('spin');
    assert.equal(await tab.matches(), '1 of 15');
    await page.locator('#only-1').click();
    assert.equal(await tab.matches(), '5 found');
    await tab.settle();
    assert.ok((await page.locator('.group b').allInnerTexts()).every((title) => title.startsWith('rank 1')));
    const wall = await page.locator('#split').innerText();
    await tab.press('o');
    assert.equal(await tab.matches(), '15 found');
    await open('job-1');
    const alone = await page.locator('#wall').innerText();
    assert.ok(alone.startsWith('Wall time') && wall.startsWith(alone));
  });

  it('a measured span leaves out folded ranks', async () => {
    await open('job');
    await tab.press('m');
    await page.locator('#details tr', { hasText: /^spin15/ }).waitFor();
    await page.locator('#group-1').click();
    await page.locator('#details tr', { hasText: /^spin10/ }).waitFor();
    assert.match(await page.locator('#details h2').innerText(), /without 1 folded group/);
  });

  it('the wheel reaches lanes that are out of sight, and zooms with Ctrl', async () => {
    await page.setViewportSize({ width: 1440, height: 560 });
    for (const name of ['job', 'sample']) {
      await open(name);
      const whole = await tab.shown();
      assert.match(await page.locator('#more').innerText(), /\d+ more lanes/);
      await page.mouse.move(800, (await tab.box('#lanes')).y + 40);
      await page.mouse.wheel(0, 2000);
      await page.locator('#more').waitFor({ state: 'hidden' });
      assert.deepEqual(await tab.shown(), whole);
      await page.keyboard.down('Control');
      await page.mouse.wheel(0, -200);
      await page.keyboard.up('Control');
      await page.waitForURL(/view=/);
      assertNear((await tab.shown()).length, whole.length / 2);
    }
  });

  it('a measured span has its idle time, and commands, calls and ranges apart', async () => {
    await open('job-1');
    await tab.find('kernel:spin');
    const { duration } = await tab.details('spin');
    await tab.press('m');
    assert.equal((await tab.details(duration))['device idle'], '0 ns, 0.0%');
    await tab.find('long nap');
    const nap = (await tab.details('long nap')).duration;
    await tab.press('m');
    assert.equal((await tab.details(nap))['device idle'], `${nap}, 100.0%`);

    await tab.press('Escape', '0', 'm');
    const names = (/** @type {string} */ name) => page.getByRole('table', { name }).locator('td.text');
    await names('Commands').first().waitFor();
    assert.deepEqual((await names('Commands').allInnerTexts()).sort(), [
      'BarrierWithWaitList',
      'FillBuffer',
      'MarkerWithWaitList',
      'ReadBuffer',
      'WriteBuffer',
      'spin',
    ]);
    assert.deepEqual(await names('Ranges').filter({ hasText: 'nap' }).allInnerTexts(), ['nap', 'long nap']);
    assert.ok((await names('Calls').allInnerTexts()).every((name) => name.startsWith('cl')));
  });

  it('a command that its queue held up leads to what it waited for', async () => {
    await open('job-1');
    await tab.find('transfer:read');
    const read = await tab.details('ReadBuffer');
    assert.deepEqual([read['held up by'], read['waits for']], ['spin', undefined]);
    assert.match(read['queued behind'], /^\d+ commands, from /);
    await tab.press('b');
    const spin = await tab.details('spin');
    assert.deepEqual([spin['held up by'], spin['holds up']], ['FillBuffer', 'ReadBuffer']);

    await tab.find('queue:queue#2');
    await tab.press('n');
    assert.equal((await tab.details('MarkerWithWaitList'))['held up by'], 'BarrierWithWaitList');

    // The last launch found its queue empty.
    await tab.find('spin');
    await tab.press('p');
    await page.locator('#details:not([aria-busy])').waitFor();
    assert.equal((await tab.details('spin'))['held up by'], undefined);
  });
});
