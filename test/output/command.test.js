import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { denied } from '../../dist/webhook/admission/response.js';
import { kubectl, renderCommand } from '../../dist/output/command.js';
import { escapeJson } from '../../dist/output/text.js';
import { must } from '../sandbox/processes.js';
import { hostileText, property } from '../support/properties.js';

// No program can be given a NUL.
const argument = hostileText.filter((text) => !text.includes('\0'));

property(
  t,
  'a real shell hands every argument over unchanged, from one printable line',
  [fc.array(argument, { minLength: 10, maxLength: 30 })],
  async (args) => {
    const line = denied('uid', renderCommand(kubectl(...args))).response.status.message;
    assert.doesNotMatch(line, /[\p{Cc}\p{Cf}]|immutable/u);
    const printed = await must('bash', ['-c', `kubectl() { printf '%s\\0' "$@"; }; ${line}`]);
    assert.deepEqual(printed.split('\0').slice(0, -1), args);
  },
  40,
);

property(t, 'JSON keeps its meaning, and loses its control characters', [hostileText], async (text) => {
  const json = escapeJson(JSON.stringify(text));
  assert.equal(JSON.parse(json), text);
  assert.doesNotMatch(json, /[\p{Cc}\p{Cf}]/u);
});
