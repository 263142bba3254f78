// Starts a browser, and works a timeline page as a user would. The benchmark uses this too.

import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';

import { chromium, firefox } from 'playwright-core';

/** @import { Browser, BrowserContextOptions, Page } from 'playwright-core' */

/** Firefox has no switch for these, as Chromium has. */
const QUIET_FIREFOX = {
  'app.normandy.enabled': false,
  'app.update.disabledForTesting': true,
  'datareporting.policy.dataSubmissionEnabled': false,
  'extensions.update.enabled': false,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'network.dns.disabled': true,
  'services.settings.server': 'data:,',
  'toolkit.telemetry.enabled': false,
};

/** Starts the Firefox that `FIREFOX` names, or the Chromium that `CHROMIUM` names, or else `chromium` on `PATH`. */
export function launchBrowser() {
  if (process.env.FIREFOX) {
    // This channel drives an ordinary Firefox, by WebDriver BiDi.
    const options = {
      channel: 'moz-firefox',
      firefoxUserPrefs: { ...QUIET_FIREFOX, 'ui.prefersReducedMotion': 1 },
    };
    return firefox.launch({ executablePath: process.env.FIREFOX, ...options });
  }
  const onPath = process.env.PATH?.split(delimiter).map((folder) => join(folder, 'chromium'));
  const executablePath = process.env.CHROMIUM ?? onPath?.find((path) => existsSync(path));
  if (!executablePath) throw new Error('chromium is not on PATH: install it, or name one in CHROMIUM');
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

export class TimelinePage {
  /** @type {string[]} errors, and requests for anything but the page itself */
  complaints = [];

  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    page.setDefaultTimeout(60_000);
    page.on('pageerror', (error) => this.complaints.push(`${error.stack}`));
    page.on('console', (message) => message.type() === 'error' && this.complaints.push(message.text()));
    page.on('request', (request) => request.isNavigationRequest() || this.complaints.push(request.url()));
  }

  /**
   * A tab in which the view jumps rather than glides.
   * @param {Browser} browser
   * @param {BrowserContextOptions} options
   */
  static async create(browser, options = {}) {
    const defaults = {
      viewport: { width: 1440, height: 900 },
      reducedMotion: /** @type {const} */ ('reduce'),
    };
    return new TimelinePage(await browser.newPage({ ...defaults, ...options }));
  }

  /**
   * @param {string} path
   * @param {string} fragment with its `#`
   */
  async open(path, fragment = '') {
    // Going to another fragment of the same page would not load it again.
    await this.page.goto('about:blank');
    await this.page.goto(pathToFileURL(path).href + fragment);
    await this.page.waitForFunction(() => document.querySelector('#status[hidden], #status.failed'));
    await this.settle();
  }

  /** Waits until what has changed is drawn. */
  settle() {
    return this.page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
  }

  /** The span on screen, in nanoseconds. */
  async shown() {
    await this.settle();
    const { from, to } = await this.page.locator('#shown').evaluate(({ dataset }) => ({ ...dataset }));
    return { from: Number(from), to: Number(to), length: Number(to) - Number(from) };
  }

  /** @param {string[]} keys */
  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
    await this.settle();
  }

  /**
   * Searches, and goes to the first match.
   * @param {string} query
   */
  async find(query) {
    await this.press('Escape', 'F3', '/');
    await this.page.keyboard.insertText(query);
    await this.press('Enter');
    await this.page.locator('#matches', { hasText: /^1 of/ }).waitFor();
  }

  /**
   * Presses Back (-1) or Forward (1).
   * @param {number} steps
   */
  async go(steps) {
    await this.page.evaluate((steps) => {
      history.go(steps);
      return new Promise((done) => addEventListener('popstate', () => done(undefined), { once: true }));
    }, steps);
  }

  /** The count beside the search box. */
  matches() {
    return this.page.locator('#matches').innerText();
  }

  /**
   * Where something is in the window.
   * @param {string} selector
   */
  async box(selector) {
    await this.settle();
    const box = await this.page.locator(selector).first().boundingBox();
    if (!box) throw new Error(`${selector} is not shown`);
    return { ...box, right: box.x + box.width, bottom: box.y + box.height };
  }

  /** @param {string} selector */
  async scrollTop(selector) {
    await this.settle();
    return this.page.locator(selector).evaluate(({ scrollTop }) => scrollTop);
  }

  /**
   * The fields in the details, once their heading has `name`.
   * @param {string} name
   * @returns {Promise<Record<string, string>>}
   */
  async details(name) {
    await this.page.locator('#details h2').getByText(name, { exact: true }).waitFor();
    const pairs = await this.page
      .locator('#details dd')
      .evaluateAll((values) =>
        values.map((value) => [value.previousSibling?.textContent, value.textContent]),
      );
    return Object.fromEntries(pairs);
  }

  /**
   * A point in the first row of a lane.
   * @param {string} title
   * @param {number} across from 0 at the canvas's left edge to 1 at its right
   * @returns {Promise<[number, number]>}
   */
  async pointIn(title, across) {
    const canvas = await this.page.locator('#canvas').boundingBox();
    const lane = await this.page.locator('.lane', { hasText: title }).first().boundingBox();
    if (!canvas || !lane) throw new Error(`the lane ${title} is not on screen`);
    return [canvas.x + canvas.width * across, lane.y + 13];
  }

  /**
   * @param {[number, number]} from
   * @param {[number, number]} to
   */
  async drag(from, to) {
    await this.page.mouse.move(...from);
    await this.page.mouse.down();
    await this.page.mouse.move(...to, { steps: 2 });
    await this.page.mouse.up();
  }

  /**
   * The part of the canvas that has one of the theme's colours.
   * @param {string} colour its name in theme.css
   */
  async coverage(colour) {
    await this.settle();
    return this.page.locator('#canvas').evaluate((/** @type {HTMLCanvasElement} */ canvas, name) => {
      const wanted = parseInt(getComputedStyle(canvas).getPropertyValue(`--${name}`).trim().slice(1), 16);
      const data = canvas.getContext('2d')?.getImageData(0, 0, canvas.width, canvas.height).data ?? [];
      let count = 0;
      for (let at = 0; at < data.length; at += 4) {
        if (((data[at] << 16) | (data[at + 1] << 8) | data[at + 2]) === wanted) count++;
      }
      return count / (data.length / 4);
    }, colour);
  }
}
