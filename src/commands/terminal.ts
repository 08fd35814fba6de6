// Colour and progress on a terminal; plain text anywhere else.
import { styleText } from 'node:util';
import type { Paint } from '../output/message.js';
import { escapeJson } from '../output/text.js';

export const interactive = process.stdout.isTTY && process.env.TERM !== 'dumb';

export const paint: Paint = (style, text) =>
  interactive && !process.env.NO_COLOR ? styleText(style, text, { validateStream: false }) : text;

/** Overwrites the last progress line. Empty text clears it. */
export function showProgress(text: string): void {
  if (!interactive || !process.stderr.isTTY) return;
  process.stderr.write(`\r\x1b[K${text.slice(0, (process.stderr.columns || 80) - 1)}`);
}

/** Through `console`, which ignores a reader that has left, as `head` does. */
export const print = (text: string): void => console.log(text);

export const printJson = (value: object): void => print(escapeJson(JSON.stringify(value, null, 2)));
