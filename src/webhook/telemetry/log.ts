// The log goes through process.stdout, which never blocks on a pipe. pino's own destination leaves a thread
// stuck in write() while the reader stalls. An exit waits for that thread, and PID 1 cannot kill itself.
import { pino, stdTimeFunctions, type Logger } from 'pino';
import { escapeJson } from '../../output/text.js';

/** Lines wait here while the log's reader stalls. Past this they are dropped, never waited for. */
const MAX_BUFFERED_BYTES = 4 * 1024 * 1024;

export function createLog(level: string, onDrop: () => void): { log: Logger; flush: () => Promise<void> } {
  const { stdout } = process;
  let dropped = 0;
  const write = (line: string): void => {
    if (stdout.writableLength + line.length > MAX_BUFFERED_BYTES) {
      dropped++;
      onDrop();
      return;
    }
    stdout.write(escapeJson(line));
  };
  const log = pino({ level, base: undefined, timestamp: stdTimeFunctions.isoTime }, { write });
  // A reader that has left must not take the webhook with it.
  stdout.on('error', () => undefined);
  stdout.on('drain', () => {
    const lines = dropped;
    dropped = 0;
    if (lines > 0) log.error({ lines }, "dropped lines while the log's reader stalled");
  });
  const flush = (): Promise<void> => new Promise((resolve) => stdout.write('', () => resolve()));
  return { log, flush };
}
