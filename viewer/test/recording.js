// Records the tests' programs in a temporary folder. `CLSCOPE` may name the executable to test.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export const MARKUP = `</script><img src=x onerror="document.title='broken'"><!--`;

export const repository = fileURLToPath(new URL('../..', import.meta.url));
const executable = resolve(repository, process.env.CLSCOPE ?? 'target/debug/clscope');

export const folder = mkdtempSync(join(tmpdir(), 'viewer-test-'));
process.on('exit', () => rmSync(folder, { recursive: true }));

/**
 * @param {string[]} words
 * @param {Record<string, string>} variables
 */
export function clscope(words, variables = {}) {
  const env = { ...process.env, XDG_CACHE_HOME: join(folder, 'cache'), ...variables };
  return execFileSync(executable, words, { cwd: folder, env, stdio: 'pipe', encoding: 'utf8' });
}

/**
 * Builds `NAME.c` of this folder as `./NAME`.
 * @param {string} name
 */
export function compile(name) {
  const source = join(repository, `viewer/test/${name}.c`);
  const flags = ['-g', '-Wall', '-Wextra', '-Werror', `-I${join(repository, 'include')}`];
  execFileSync('cc', [...flags, source, '-o', join(folder, name), '-lOpenCL']);
}

/**
 * @param {number} actual
 * @param {number} expected
 */
export function assertNear(actual, expected, tolerance = 0.01) {
  assert.ok(
    Math.abs(actual - expected) <= Math.abs(expected) * tolerance,
    `${actual} is not near ${expected}`,
  );
}

/** @param {string} moment as the details write it, to the nanosecond */
export const nanoseconds = (moment) => Number(moment.replace(/\D/g, ''));
