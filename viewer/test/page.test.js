// The page in headless Chromium, on recordings of sample.c.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, afterEach, describe, it } from 'node:test';

import { launchBrowser, TimelinePage } from './browser.js';
import { assertNear, clscope, compile, folder, MARKUP, nanoseconds } from './recording.js';

compile('sample');
clscope(['profile', '-k', '-o', 'sample.clscope', './sample', MARKUP]);
clscope(['profile', '-o', 'many.clscope', './sample', 'many']);

const browser = await launchBrowser();
const tab = await TimelinePage.create(browser);
const { page } = tab;
const open = (name = 'sample.html') => tab.open(join(folder, name));
const laneTitles = () =>
  page.locator('.lane').evaluateAll((lanes) => lanes.map((lane) => lane.getAttribute('title')));

describe('the timeline page', () => {
  afterEach(() => assert.deepEqual(tab.complaints.splice(0), []));
  after(() => browser.close());

  it('there are lanes for ranges, marks, calls, queues and memory', async () => {
    await open();
    const titles = (await laneTitles()).map((title) => title?.replace(/thread \d+/, 'N'));
    assert.deepEqual(titles, [
      'sample ranges',
      'sample marks',
      'sample N',
      'queue#1 in order',
      'waiting',
      'queue#2 out of order',
      'waiting',
      'memory peak 256 KiB',
    ]);
    assert.match(
      await page.locator('#split').innerText(),
      /Wall time.*build.*transfer.*kernel.*waiting.*idle/s,
    );

    await page.locator('.group').first().click();
    await tab.settle();
    assert.deepEqual((await laneTitles()).length, 5);
  });

  it('a name that looks like markup stays text', async () => {
    await open();
    assert.equal(await page.title(), `sample ${MARKUP} · clscope`);
    await tab.find('onerror');
    await tab.details(MARKUP);
    await page.getByRole('tab', { name: 'Ranges' }).click();
    assert.equal(await page.locator('#report').getByText(MARKUP, { exact: true }).count(), 1);
    assert.equal(await page.locator('img').count(), 0);
  });

  it("LTPV's keys and WASD zoom and pan", async () => {
    await open();
    const whole = await tab.shown();
    for (const [closer, further, left, right] of [
      ['F2', 'F1', 'ArrowLeft', 'ArrowRight'],
      ['w', 's', 'a', 'd'],
    ]) {
      await tab.press(closer, closer, closer);
      const near = await tab.shown();
      assert.ok(near.length < whole.length / 3);
      await tab.press(right);
      assert.ok((await tab.shown()).from > near.from);
      await tab.press(left, left);
      assert.ok((await tab.shown()).from < near.from);
      await tab.press(further);
      assert.ok((await tab.shown()).length > near.length * 1.2);
      await tab.press('F3');
      assert.deepEqual(await tab.shown(), whole);
    }
  });

  it('a drag zooms in, a right click out, and the wheel keeps the time under the pointer', async () => {
    await open();
    const whole = await tab.shown();
    await tab.drag(await tab.pointIn('queue#1', 0.5), await tab.pointIn('queue#1', 0.25));
    assertNear((await tab.shown()).from, whole.length / 4);
    assertNear((await tab.shown()).to, whole.length / 2);

    await page.mouse.click(...(await tab.pointIn('queue#1', 0.25)), { button: 'right' });
    const before = await tab.shown();
    assertNear(before.length, whole.length / 2);

    await page.mouse.wheel(0, -400);
    await page.locator(`#shown:not([data-from="${before.from}"])`).waitFor();
    const after = await tab.shown();
    assertNear(after.length, before.length / 4);
    assertNear(after.from + after.length / 4, before.from + before.length / 4);
  });

  it('a drag on the overview chooses the span', async () => {
    await open();
    const [whole, box] = [await tab.shown(), await page.locator('#overview').boundingBox()];
    assert.ok(box);
    await tab.drag([box.x + box.width * 0.6, box.y + 9], [box.x + box.width * 0.8, box.y + 9]);
    assertNear((await tab.shown()).from, whole.length * 0.6);
    assertNear((await tab.shown()).to, whole.length * 0.8);
  });

  it('a kernel is drawn where it ran, and hover and click show its fields', async () => {
    await open();
    await tab.find('spin');
    await tab.press('f', 'Escape');
    assert.ok((await tab.coverage('kernel-0')) > 0.01);
    const point = await tab.pointIn('queue#2', 0.5);
    await page.mouse.move(...point);
    await page.locator('#tooltip', { hasText: /spin.*queued.*submitted.*running.*65536/ }).waitFor();

    await page.mouse.click(...point);
    const fields = await tab.details('spin');
    assert.deepEqual(
      [fields['global size'], fields['local size'], fields.status],
      ['65536', '64', 'CL_COMPLETE'],
    );
    assert.match(fields.arguments, /^mem#1, 37$/);
    const [queued, submit, start, end] = ['queued', 'submit', 'start', 'end'].map((name) =>
      nanoseconds(fields[name]),
    );
    const { from, to } = await tab.shown();
    assertNear((start + end) / 2, (from + to) / 2, 1e-9);

    clscope(['export', '--format', 'csv', '-o', 'sample.csv', 'sample.clscope']);
    assert.ok(
      readFileSync(join(folder, 'sample.csv'), 'utf8').includes(
        [start, end, end - start, queued, submit].join(','),
      ),
    );
  });

  it('a command leads to its call, with arguments and stack, and to what it waited for', async () => {
    await open();
    await tab.find('spin');
    await tab.press('n', 'f');
    assert.equal(await page.locator('#matches').innerText(), '2 of 5');
    assert.ok((await tab.coverage('dependency')) > 0);
    assert.ok((await tab.coverage('arrow')) > 0);

    await page.locator('#details').getByRole('button', { name: 'WriteBuffer' }).first().click();
    const write = await tab.details('WriteBuffer');
    assert.equal(write.size, '256 KiB (262,144 bytes)');
    assert.match(write.bandwidth, /B\/s$/);
    assert.deepEqual([write['waits for'], write['awaited by']], ['spin', 'spin']);

    await tab.press('c');
    const call = await tab.details('clEnqueueWriteBuffer');
    assert.deepEqual([call.command_queue, call.size, call.result], ['queue#1', '262144', 'CL_SUCCESS']);
    assert.match(call.stack, /run_rounds.*sample\.c:\d+.*\n.*main/);
  });

  it('the waiting lane shows the commands that wait, and the memory lane what is held', async () => {
    await open();
    await tab.find('at the gate');
    await tab.press('f', 'Escape');
    assert.ok((await tab.coverage('queued')) > 0.01);
    await page.mouse.move(...(await tab.pointIn('waiting', 0.5)));
    await page.locator('#tooltip', { hasText: /WriteBuffer.*5 queued, 0 submitted/ }).waitFor();
    await page.mouse.move(...(await tab.pointIn('memory', 0.5)));
    await page.locator('#tooltip', { hasText: '256 KiB' }).waitFor();
  });

  it('search finds errors and arguments, and wraps around', async () => {
    await open();
    await tab.find('invalid_work_group');
    assert.equal((await tab.details('clEnqueueNDRangeKernel')).local_work_size, '{63}');
    await tab.find('event#2');
    await tab.press('p');
    assert.equal(await page.locator('#matches').innerText(), '3 of 3');
    await page.locator('#search').fill('no such thing');
    await page.locator('#matches', { hasText: '0 found' }).waitFor();
  });

  it('a measured span has its length and what lies in it', async () => {
    await open();
    await tab.find('outer');
    const { duration } = await tab.details('outer');
    await tab.press('m', 'F3');
    await tab.details(duration);
    assert.match(await page.locator('#details tbody tr').first().innerText(), /outer\s+1\s.*100\.0%/s);

    const before = await tab.shown();
    await page.keyboard.down('Shift');
    await tab.drag(await tab.pointIn('queue#1', 0), await tab.pointIn('queue#1', 1));
    await page.keyboard.up('Shift');
    await page.locator('#details tr', { hasText: /^spin5/ }).waitFor();
    assert.deepEqual(await tab.shown(), before);
  });

  it('tables sort, and rows and advice lead to the timeline', async () => {
    await open();
    await page.locator('.advice', { hasText: 'failed-call' }).getByRole('button').click();
    await tab.details('CL_INVALID_WORK_GROUP_SIZE');

    await page.getByRole('tab', { name: 'Calls' }).click();
    const firstRow = page.locator('#report tbody tr').first();
    await page.locator('#report th').getByRole('button', { name: /count/i }).click();
    assert.match(await firstRow.innerText(), /^clReleaseEvent\s+11\s/);
    await page.locator('#report th button').first().click();
    assert.match(await firstRow.innerText(), /^clBuildProgram/);
    await firstRow.click();
    await tab.details('clBuildProgram');

    await page.getByRole('tab', { name: 'Queues' }).click();
    await page.locator('#report tr', { hasText: 'queue#1' }).click();
    assert.match(await page.locator('#matches').innerText(), /of 6$/);
  });

  it('the keyboard alone selects, and opens the help', async () => {
    await open();
    await tab.press('j', 'h');
    await tab.details('outer');
    await tab.press('j', 'j');
    await tab.details('halfway');
    await tab.press('?');
    assert.match(await page.getByRole('dialog').innerText(), /F3\s+Show the whole run/);
    await tab.press('Escape');
    assert.equal(await page.getByRole('dialog').count(), 0);
  });

  it('the theme follows the system, and the canvas has every pixel of a dense screen', async (test) => {
    if (process.env.FIREFOX) return test.skip('Playwright cannot tell Firefox that the system is dark');
    const dense = await TimelinePage.create(browser, { colorScheme: 'dark', deviceScaleFactor: 2 });
    await dense.open(join(folder, 'sample.html'));
    const canvas = dense.page.locator('#canvas');
    assert.equal(Number(await canvas.getAttribute('width')), 2 * ((await canvas.boundingBox())?.width ?? 0));
    for (const background of ['rgb(20, 23, 29)', 'rgb(255, 255, 255)']) {
      assert.equal(
        await dense.page.evaluate(() => getComputedStyle(document.body).backgroundColor),
        background,
      );
      assert.ok((await dense.coverage('ground')) > 0.5);
      await dense.press('t');
    }
    await dense.page.close();
  });

  it('a pause is shaded, and thousands of launches keep their own arguments', async () => {
    await open('many.html');
    assert.ok((await tab.coverage('pause')) > 0);
    await tab.find('spin');
    await tab.press('p', 'p');
    assert.equal(await page.locator('#matches').innerText(), '3,999 of 4,000');
    await page.locator('#details dd', { hasText: /^mem#1, 2$/ }).waitFor();
  });

  it('past its limit a page gives up minor calls first, then summarises without losing any count', async () => {
    for (const { limit, note, slices } of [
      {
        limit: '4000',
        note: /short calls that enqueue nothing,/,
        slices: (/** @type {number} */ count) => count === 4000,
      },
      {
        limit: '800',
        note: /short commands and calls,/,
        slices: (/** @type {number} */ count) => count <= 100,
      },
    ]) {
      clscope(['view', '--limit', limit, '-o', 'summary.html', 'many.clscope']);
      await open('summary.html');
      assert.match(await page.locator('#notes').innerText(), note);
      await tab.find('spin');
      assert.ok(slices(Number((await page.locator('#matches').innerText()).slice(5).replace(',', ''))));
      await tab.press('Escape', 'F3', 'm');
      await page.locator('#details tr', { hasText: /^spin4,000/ }).waitFor();
    }
  });

  it('the command that the page suggests makes a page of just that span', async () => {
    await open();
    await tab.find('outer');
    const { start, end } = await tab.details('outer');
    await tab.press('m');
    clscope((await page.locator('#details code').innerText()).split(' ').slice(1));
    await open('sample-part.html');
    const { from, to } = await tab.shown();
    assert.deepEqual([from, to], [start, end].map(nanoseconds));
    assert.deepEqual(await laneTitles(), ['sample ranges', 'sample marks']);
  });

  it('ranks share a page', async () => {
    for (const rank of ['0', '1']) {
      clscope(['profile', '--no-html', '-o', 'job-%r.clscope', './sample'], { OMPI_COMM_WORLD_RANK: rank });
    }
    clscope(['view', '-o', 'job.html', 'job-1.clscope', 'job-0.clscope']);
    await open('job.html');
    await page.locator('#group-1').click();
    await tab.settle();
    const groups = await page.locator('.group b').allInnerTexts();
    assert.deepEqual(
      groups.map((title) => title.slice(0, 6)),
      ['rank 0', 'rank 0', 'rank 1', 'rank 1'],
    );
    await tab.find('spin');
    assert.match((await tab.details('spin')).lane, /^queue#2, rank 0/);
    assert.equal(await page.locator('#matches').innerText(), '1 of 10');
  });

  it('a run with only ranges, without device times or with nothing at all still makes sense', async () => {
    clscope(['profile', '-o', 'ranges.clscope', './sample', 'ranges']);
    await open('ranges.html');
    assert.deepEqual(await laneTitles(), ['sample ranges', 'sample marks']);

    clscope(['trace', '--record', 'trace.clscope', './sample']);
    clscope(['view', 'trace.clscope']);
    await open('trace.html');
    assert.ok(!(await laneTitles()).join().includes('queue'));
    assert.match(await page.locator('#notes').innerText(), /clscope profile/);

    clscope(['profile', '--no-html', '-o', 'nothing.clscope', 'true']);
    clscope(['view', 'nothing.clscope']);
    await open('nothing.html');
    await tab.press('j', 'l', 'c', 'm', 'f', 'n', 'w');
    await page.mouse.click(700, 300);
    assert.ok(await page.locator('#empty').isVisible());
  });

  it('a damaged page says so', async () => {
    const whole = readFileSync(join(folder, 'sample.html'), 'utf8');
    writeFileSync(join(folder, 'damaged.html'), whole.replace(/(id="data-gap">.{8}).{8}/, '$1'));
    await open('damaged.html');
    assert.match(await page.locator('#status').innerText(), /damaged/);
    tab.complaints.length = 0;
  });
});
