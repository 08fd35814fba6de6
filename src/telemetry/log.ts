import { destination, pino, stdTimeFunctions, type Logger } from 'pino';
import { escapeJson } from '../output/text.js';

export type { Logger };

/** Lines wait here while the log's reader stalls. Past this they are dropped, never waited for. */
const MAX_BUFFERED_BYTES = 4 * 1024 * 1024;

export function createLog(level: string, onDrop: () => void): { log: Logger; flush: () => Promise<void> } {
  const stream = destination({ dest: 1, sync: false, maxLength: MAX_BUFFERED_BYTES });
  const log = pino(
    { level, base: undefined, timestamp: stdTimeFunctions.isoTime, hooks: { streamWrite: escapeJson } },
    stream,
  );
  let dropped = 0;
  stream.on('drop', () => {
    dropped++;
    onDrop();
  });
  stream.on('drain', () => {
    const lines = dropped;
    dropped = 0;
    if (lines > 0) log.error({ lines }, "dropped lines while the log's reader stalled");
  });
  const flush = (): Promise<void> =>
    new Promise((resolve) => {
      stream.once('close', resolve).end();
    });
  return { log, flush };
}
