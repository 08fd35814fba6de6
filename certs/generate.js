// Makes a CA and a leaf for running the guard on this machine. Further arguments are further host names.
import { writeFileSync } from 'node:fs';
import { issueAuthority, issueLeaf } from '../dist/webhook/tls/issue.js';

const hosts = ['localhost', '127.0.0.1', 'agones-guard.agones-guard.svc', ...process.argv.slice(2)];
const authority = await issueAuthority(new Date(), 90);
const leaf = await issueLeaf(authority, hosts, new Date(), 90);
for (const [name, text] of Object.entries({
  'ca.crt': authority.cert,
  'tls.crt': leaf.cert,
  'tls.key': leaf.key,
})) {
  writeFileSync(new URL(name, import.meta.url), text, { mode: 0o600 });
}
console.log(`Wrote ca.crt, tls.crt and tls.key in certs/, valid for 90 days for ${hosts.join(', ')}.`);
