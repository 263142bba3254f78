// The page's decoders, on the bytes that the tests of html/codec.rs expect from its encoders.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { decodeColumn, decodeTexts, splitFields, sumDifferences, unzigzag } from '../src/data/format.js';

const column = (/** @type {number[]} */ ...bytes) => decodeColumn(Uint8Array.from(bytes));

test('a column is read plane by plane', () => {
  assert.deepEqual([...column(3, 0, 0, 0, 2, 1, 2, 0, 0, 3, 0)], [1, 0x0302, 0]);
  assert.deepEqual([...column(1, 0, 0, 0, 6, 1, 0, 0, 0, 0, 1)], [2 ** 40 + 1]);
});

test('a chunk of zeros has no planes', () => {
  const values = column(1, 0, 1, 0, 0, 1, 7);
  assert.deepEqual([values.length, values[65535], values[65536]], [65537, 0, 7]);
});

test('differences may be negative, and wider than 32 bits', () => {
  assert.deepEqual([...sumDifferences(column(3, 0, 0, 0, 1, 1, 10, 3))], [-1, 4, 2]);
  assert.deepEqual([2 ** 45, 2 ** 45 + 1].map(unzigzag), [2 ** 44, -(2 ** 44) - 1]);
});

test('a text is a change to the last with its label', () => {
  const bytes = new TextEncoder().encode('\0\0\x04e#9;\0\0\x01x\x02\x01\x0210\x05\0\0');
  assert.deepEqual(decodeTexts(bytes, [0, 1, 0, 0]), ['e#9;', 'x', 'e#10;', 'e#10;']);
});

test('a change may begin inside a character', () => {
  assert.deepEqual(decodeTexts(Uint8Array.of(0, 0, 2, 0xc3, 0xa9, 1, 0, 1, 0xa8), [0, 0]), ['é', 'è']);
});

test('fields are split at their separators', () => {
  assert.deepEqual(splitFields('size\x1f4\x1eStack\x1f\x1e'), [
    ['size', '4'],
    ['Stack', ''],
  ]);
  assert.deepEqual(splitFields(''), []);
});
