// `agones-guard serve` with an injected clock: CLOCK_FILE holds how many days it is off by.
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { serve } from '../../dist/commands/serve.js';
import { DAY_MS } from '../../dist/webhook/tls/issue.js';

const { values } = parseArgs({ strict: false });
const settings = { ...values, ownNamespace: values['own-namespace'], port: 0, opsPort: 0, shutdownDelay: 2 };
await serve({ logLevel: 'info', ...settings }, () => {
  const days = JSON.parse(readFileSync(process.env.CLOCK_FILE, 'utf8'));
  return new Date(Date.now() + days * DAY_MS);
});
process.exit();
