// `agones-guard monitor`, with MONITOR_INTERVAL_MS between its runs. It takes the same arguments.
import { parseArgs } from 'node:util';
import { monitor } from '../../dist/commands/monitor.js';

const { kubeconfig, host } = parseArgs({ strict: false }).values;
await monitor({ kubeconfig, host, opsPort: 0 }, Number(process.env.MONITOR_INTERVAL_MS));
process.exit();
