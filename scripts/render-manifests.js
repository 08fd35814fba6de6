// Writes the chart's files/rules.yaml from the source, and manifests/install.yaml from the chart.
// A test fails when either is out of date.
import { writeFileSync } from 'node:fs';
import { INSTALL_YAML } from '../test/sandbox/guard.js';
import { renderInstallYaml } from '../test/support/chart.js';
import { renderRules, RULES_YAML } from './chart-rules.js';

writeFileSync(RULES_YAML, renderRules());
writeFileSync(INSTALL_YAML, await renderInstallYaml());
